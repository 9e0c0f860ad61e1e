import type { Role } from "../formats/roles.ts";

export interface Login {
  readonly host?: string;
  readonly user?: string;
  readonly port?: number;
  readonly privateKeyPath?: string;
  readonly hostKey?: string;
  readonly agentSocketPath?: string;
  /** In seconds; 0 leaves it to the system. */
  readonly perDialTimeout?: number;
  /** How many attempts may fail; -1 for any number. */
  readonly dialErrorLimit?: number;
  readonly jump?: Login;
}

/** How a host's interface is to be set up for its declared address. */
export interface NetworkSpec {
  readonly prefix: number;
  readonly gateway?: string;
  readonly interface?: string;
}

export interface NodeSpec {
  readonly name: string;
  /** Empty when an absent node has none, or when the declared one is unusable. */
  readonly address: string;
  readonly previousAddress?: string;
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
  /** The one worker whose files this host may get. */
  readonly balancerFrom?: string;
  readonly nodeGroup?: string;
  readonly systemReserved?: Readonly<Record<string, string>>;
  readonly kubeReserved?: Readonly<Record<string, string>>;
  /** Its `before` command has yet to run, and may supply what the host lacks. */
  readonly awaitsCommand?: boolean;
}

export interface RestoreSpec {
  readonly file?: string;
  readonly host?: string;
  readonly run?: string;
}

/** What the user declared. It holds no secret, so it may be stored and printed. */
export interface Spec {
  readonly nodes: readonly NodeSpec[];
  /** As `host:port`. */
  readonly endpoint?: string;
  readonly moved: Readonly<Record<string, string>>;
  readonly acceptDataLoss?: string;
  readonly restore?: RestoreSpec;
  readonly renewCertificates: boolean;
  /** Places that the sweep listed, and that may be rewritten. */
  readonly rewrite: readonly string[];
  readonly restartPods: boolean;
  /** New network settings are only written, and take effect when the hosts boot. */
  readonly networkAtNextBoot?: boolean;
  /** The installer's list of hosts: a file on one of the nodes or, without `host`, on this machine. */
  readonly inventory?: { readonly file: string; readonly host?: string };
  /** The folder of the installer's playbooks, on the machine that has the inventory. */
  readonly playbooks?: string;
}

export interface Passwords {
  readonly password?: string;
  readonly sudoPassword?: string;
  readonly privateKey?: string;
  readonly privateKeyPassword?: string;
  readonly jumpPassword?: string;
  readonly jumpKey?: string;
  readonly jumpKeyPassword?: string;
}

export interface Credentials {
  readonly passwords: Readonly<Record<string, Passwords>>;
  readonly caKeys: readonly string[];
  readonly backupPassphrase?: string;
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
