import type { Role } from "../formats/roles.ts";
import type { Fields } from "./read-fields.ts";
import type { clusterFields, networkFields, nodeFields, restoreFields, sshFields } from "./schema.ts";

type SshFields = Fields<typeof sshFields>;

/** How to log in, without the secrets. */
export interface Login extends Readonly<Omit<SshFields, keyof Passwords | "jump" | "proxy">> {
  readonly jump?: Login;
}

/** How a host's interface is to be set up for its declared address. */
export type NetworkSpec = Readonly<Fields<typeof networkFields> & { prefix: number }>;

export interface NodeSpec extends Readonly<
  Pick<Fields<typeof nodeFields>, "previousAddress" | "balancerFrom" | "nodeGroup" | "systemReserved" | "kubeReserved">
> {
  readonly name: string;
  /** Empty when an absent node has none, or when the declared one is unusable. */
  readonly address: string;
  /** Empty for an absent node. */
  readonly roles: readonly Role[];
  readonly absent: boolean;
  readonly login: Login;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly string[];
  readonly ignoreDisruptionBudgets: boolean;
  readonly caKeyPaths: readonly string[];
  /** Without it, kubemend leaves the host's interfaces alone. */
  readonly network?: NetworkSpec;
  /** Its `before` command has yet to run, and may supply what the host lacks. */
  readonly awaitsCommand?: boolean;
}

export type RestoreSpec = Readonly<Fields<typeof restoreFields>>;

export interface RestoreObjectsSpec {
  readonly source: RestoreSpec;
  readonly namespaces: readonly string[];
  /** Each as `kind/namespace/name` or `kind/name`. */
  readonly objects: readonly string[];
}

export interface BackupSchedule {
  readonly minutes: number;
  readonly keep: number;
  /** The credentials hold a command that ships each backup. */
  readonly ships: boolean;
}

/** What the user declared. It holds no secret, so it may be stored and printed. */
export interface Spec extends Readonly<
  Pick<Fields<typeof clusterFields>, "endpoint" | "acceptDataLoss" | "putBack" | "playbooks">
> {
  readonly nodes: readonly NodeSpec[];
  readonly moved: Readonly<Record<string, string>>;
  /** `false` removes the schedule. Without it, the hosts keep the one that they have. */
  readonly backups?: BackupSchedule | false;
  readonly restore?: RestoreSpec;
  readonly restoreObjects?: RestoreObjectsSpec;
  /** The credentials hold the token that a snapshot was saved under. */
  readonly hasToken?: boolean;
  readonly renewCertificates: boolean;
  /** These may be bypassed while they do not answer. */
  readonly bypassWebhooks: readonly string[];
  /** Places that the search for old addresses listed, and that may be rewritten. */
  readonly rewrite: readonly string[];
  readonly restartPods: boolean;
  /** New network settings are only written, and take effect when the hosts boot. */
  readonly networkAtNextBoot?: boolean;
  /** The installer's list of hosts: a file on one of the nodes or, without `host`, on this machine. */
  readonly inventory?: { readonly file: string; readonly host?: string };
}

export interface Passwords extends Readonly<
  Pick<SshFields, "password" | "sudoPassword" | "privateKey" | "privateKeyPassword">
> {
  readonly jumpPassword?: string;
  readonly jumpKey?: string;
  readonly jumpKeyPassword?: string;
}

export interface Credentials {
  readonly passwords: Readonly<Record<string, Passwords>>;
  readonly caKeys: readonly string[];
  readonly backupPassphrase?: string;
  readonly token?: string;
  /** It may hold a password. */
  readonly shipCommand?: string;
}

export function withRole(spec: Spec, role: Role): NodeSpec[] {
  return spec.nodes.filter((node) => node.roles.includes(role));
}

export function runsKubelet(node: NodeSpec): boolean {
  return node.roles.includes("control-plane") || node.roles.includes("worker");
}

/** Masters and etcd hosts: the ones that hold the lock, the journal and the cluster's keys. */
export function isControlPlaneOrEtcd(node: NodeSpec): boolean {
  return node.roles.includes("control-plane") || node.roles.includes("etcd");
}

export function describeSource({ file, host, run }: RestoreSpec): string {
  return run ? `the backup of run ${run}` : `${file}${host ? ` on ${host}` : ""}`;
}

export const listNames = (nodes: readonly NodeSpec[]): string => nodes.map(({ name }) => name).join(", ");

/** For whatever only reads: just `up` restores. */
export function withoutRestores(spec: Spec): Spec {
  return { ...spec, restore: undefined, restoreObjects: undefined };
}
