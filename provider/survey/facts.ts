import type { MemberStatus } from "../clients/etcd.ts";
import type { ConfigMap } from "../clients/kubernetes.ts";
import type { Member } from "../formats/etcd-data.ts";
import type { Flags } from "../formats/flags.ts";
import type { Ledger, Progress } from "../formats/ledger.ts";
import type { Listener } from "../formats/sockets.ts";
import type { Mount } from "../formats/static-pod.ts";
import type { Problem } from "../problem.ts";
import type { Kit } from "./kit.ts";
import type { NetworkFacts } from "./network.ts";
import type { ServingRequests } from "./serving-requests.ts";
import type { SweepFacts } from "./sweep/facts.ts";

export const CONTROLLERS = ["kube-controller-manager", "kube-scheduler"] as const;
export const CONTROL_PLANE = ["kube-apiserver", ...CONTROLLERS] as const;
export const COMPONENTS = ["etcd", ...CONTROL_PLANE, "kubelet"] as const;
export type ComponentName = (typeof COMPONENTS)[number];

export interface HostFile {
  /** One character per byte. It may hold keys, so it never goes into a plan. */
  readonly content: string;
  readonly hash: string;
  readonly mode: string;
  readonly owner: string;
  /** Device and inode number, which all links to one file share. */
  readonly inode?: string;
}

/** Something that can be restarted: a systemd unit or, without `unit`, a static pod. */
export interface Service {
  readonly name: string;
  readonly unit?: string;
  /** For etcd: its data directory, as a path on the host. */
  readonly dataDir?: string;
  /** For a static pod: the kubelet's unit, if that is not `kubelet`. */
  readonly kubeletUnit?: string;
  /** For a static pod whose process does not go by its name: the program, and one of its arguments. */
  readonly process?: { readonly program: string; readonly argument: string };
  /** For a static pod whose program a workload may run too: the name of its container. */
  readonly container?: string;
  /** It takes new settings without a restart. */
  readonly reloads?: boolean;
  /** A command that fails if its settings are invalid. */
  readonly check?: readonly string[];
  /** Some versions have no such check, or fail it on a mere warning. It counts only if the old settings pass. */
  readonly fussy?: boolean;
  /** A command that puts new settings into effect, in place of a restart. */
  readonly apply?: readonly string[];
  /** Starts a daemon that has no unit. One that runs gets SIGHUP instead. */
  readonly launch?: readonly string[];
}

/** A part of the cluster as this host is configured to run it. */
export interface Component extends Service {
  readonly name: ComponentName;
  readonly program: string;
  readonly image?: string;
  /** For etcd with `--wal-dir`: that folder, as a path on the host. */
  readonly walDir?: string;
  readonly flags: Flags;
  /** The files that hold its flags: a manifest, or unit and environment files. */
  readonly definition: readonly string[];
  /** Every file that it reads, the definition included. */
  readonly files: readonly string[];
  readonly mounts: readonly Mount[];
}

export interface CertificateFacts {
  readonly path: string;
  readonly commonName: string;
  readonly names: readonly string[];
  readonly notBefore?: number;
  readonly notAfter: number;
  /** Fingerprint of the CA that signed it, if that is on this host. */
  readonly authority?: string;
  readonly keyPath?: string;
}

export interface AuthorityFacts {
  readonly path: string;
  readonly fingerprint: string;
  readonly notBefore?: number;
  readonly notAfter: number;
}

export interface UnitFacts {
  readonly active: boolean;
  readonly enabled: boolean;
  readonly files: readonly string[];
  readonly environmentFiles: readonly string[];
}

export interface EtcdData {
  readonly directory: string;
  /** Holds the write-ahead log: `member/wal` in `directory`, unless `--wal-dir` names another place. */
  readonly walDirectory?: string;
  readonly memberId: string;
  readonly clusterId: string;
  readonly bytes: number;
}

/** What the probe script reports. */
export interface Probe {
  readonly hostname: string;
  readonly machineId: string;
  readonly architecture: string;
  /** The host's clock minus ours. */
  readonly clockOffset: number;
  readonly swap: boolean;
  readonly forwarding: boolean;
  readonly freeBytes: number;
  readonly kubeletVersion?: string;
  readonly interfaces: readonly { readonly device: string; readonly address: string; readonly prefix: number }[];
  readonly programs: readonly string[];
  readonly markers: readonly string[];
  /** The command lines of balancers that run outside their units. */
  readonly daemons?: Readonly<Record<string, string>>;
  /** What the adapters' own scripts report. */
  readonly notes?: Readonly<Record<string, string>>;
  readonly units: Readonly<Record<string, UnitFacts>>;
  /** When each running component started, on the host's clock. */
  readonly startedAt: Readonly<Record<string, number>>;
  readonly files: Readonly<Record<string, HostFile>>;
  readonly oversized: readonly string[];
  readonly etcdData?: EtcdData;
  /** etcd's folder is not simply empty, but whose data it holds cannot be told. This says why. */
  readonly dataFault?: string;
  /** Missing for a host in a backup of format 1. */
  readonly listeners?: readonly Listener[];
  /** Whether an interrupted run left redirect rules or parked files. */
  readonly leftovers: boolean;
  readonly lastRun: string;
}

export interface HostFacts extends Probe {
  readonly name: string;
  /** Missing on a host that is not part of any cluster. */
  readonly distro?: string;
  readonly components: Readonly<Partial<Record<ComponentName, Component>>>;
  /** Files in the manifests folder that define a pod a second time. */
  readonly strays: readonly { readonly path: string; readonly pod: string }[];
  readonly certificates: readonly CertificateFacts[];
  readonly authorities: readonly AuthorityFacts[];
  /** Fingerprint of the Kubernetes CA that this host trusts. */
  readonly cluster?: string;
  readonly nodeName?: string;
  readonly ledger?: Ledger;
  readonly progress: Progress;
}

export interface MemberFacts {
  /** Missing when the member does not answer. */
  readonly status?: MemberStatus;
  /** It answered a linearizable read. */
  readonly serving: boolean;
  /** The evidence from its own host that it does not serve. */
  readonly down?: string;
  /** Why it is neither seen to serve nor seen to be down. The other fields then say nothing. */
  readonly unknown?: string;
  /** What is wrong with the data of a member that is down. */
  readonly damaged?: string;
  /** Its own view of the cluster; from its database when it does not serve. */
  readonly members?: readonly Member[];
  /** The ids that it knows to have been taken out. Of a serving member, read only if some host is not in its list. */
  readonly removed?: readonly string[];
  readonly index: number;
  readonly hears: readonly string[];
  readonly alarms: readonly string[];
}

export interface NodeFacts {
  readonly name: string;
  readonly addresses: readonly string[];
  readonly ready: boolean;
  readonly master: boolean;
  readonly unschedulable?: boolean;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly string[];
}

export interface LeaderFacts {
  readonly component: ComponentName;
  readonly hostname: string;
  readonly renewedAt: number;
}

export interface PodAtRisk {
  readonly node: string;
  /** As `namespace/name`. */
  readonly name: string;
  readonly uid: string;
  /** Nothing makes it again. */
  readonly unmanaged: boolean;
  /** The volumes whose data goes with it. */
  readonly volumes: readonly string[];
}

export interface ApiFacts {
  /** What a drain would destroy, on the nodes that may be drained. */
  readonly podsAtRisk?: readonly PodAtRisk[];
  readonly version: string;
  readonly nodes: readonly NodeFacts[];
  /** Only those that renew their lease. */
  readonly leaders: readonly LeaderFacts[];
  readonly configMaps: readonly ConfigMap[];
  readonly servingRequests?: ServingRequests;
  /** Disruption budgets that allow no eviction now, with the nodes whose pods they cover. */
  readonly exhaustedBudgets: readonly { readonly name: string; readonly nodes: readonly string[] }[];
}

export interface SnapshotFacts {
  /** Why it cannot be used. */
  readonly fault?: string;
  readonly hash?: string;
  readonly bytes: number;
  /** The masters and etcd hosts that one of our own backups describes. */
  readonly hosts: readonly HostFacts[];
}

export interface KitFile {
  readonly path: string;
  readonly bytes: number;
  readonly mode: string;
  /** The package that owns it, with its version. */
  readonly package?: string;
  /** What it leads to, if it is a symbolic link. */
  readonly target?: string;
}

/** The file named by `kubemend:inventory`. It may hold passwords, so it never goes into a plan. */
export interface InventoryFacts {
  readonly content?: string;
  readonly fault?: string;
}

export interface NoAccess {
  /** Nothing answered, so the machine may only be off. Otherwise something answered, and wrongly. */
  readonly silent: boolean;
  /** The login worked, so the machine is there. It is the reading that failed. */
  readonly loggedIn?: boolean;
  readonly problem: Problem;
}

/** Everything that a plan is made from. */
export interface Facts {
  readonly now: number;
  readonly hosts: Readonly<Record<string, HostFacts>>;
  readonly noAccess: Readonly<Record<string, NoAccess>>;
  readonly members: Readonly<Record<string, MemberFacts>>;
  /** The masters whose API server is ready. */
  readonly apiServers: readonly string[];
  /** By master, why its API server is neither seen to be ready nor seen to be down. */
  readonly unknownApiServers?: Readonly<Record<string, string>>;
  readonly api?: ApiFacts;
  /** What etcd hosts lack for a restore or a rebuild. */
  readonly missingEtcdTools?: readonly Problem[];
  /** The other reads that failed, and that a plan would depend on. */
  readonly failedReads?: readonly Problem[];
  /** By CA fingerprint, the hosts that hold its key; `STACK` stands for a key given as a secret. */
  readonly keyHolders: Readonly<Record<string, readonly string[]>>;
  readonly snapshot?: SnapshotFacts;
  /** Whether a master can connect to a declared endpoint that is not in use yet. */
  readonly endpointAnswers?: boolean;
  /** Read only when a host has yet to join. */
  readonly kits?: Readonly<Record<string, Kit>>;
  readonly inventory?: InventoryFacts;
  readonly network?: NetworkFacts;
  /** Only the distribution's adapter knows its shape. */
  readonly installer?: unknown;
  /** Missing when nothing has moved. */
  readonly sweep?: SweepFacts;
}

export const STACK = "(the stack)";
export const BACKUP = "(the backup)";
