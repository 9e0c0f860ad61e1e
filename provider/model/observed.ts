import type { Problem } from "../problem.ts";
import type { AnsibleState } from "./ansible.ts";
import type { ApiState } from "./api.ts";
import type { Backup, DataLoss } from "./backups.ts";
import type { Chain } from "./chain.ts";
import type { Host } from "./host.ts";
import type { Layout } from "./layout.ts";
import type { MemberState, SpareData } from "./member.ts";
import type { NetworkState } from "./network.ts";
import type { SavedObjects } from "./saved-objects.ts";
import type { Scan } from "./scan.ts";
import type { InstalledSoftware } from "./software.ts";
import type { Reading, Workloads } from "./workloads.ts";

export interface SnapshotState {
  /** Why it cannot be used. */
  readonly fault?: string;
  readonly hash?: string;
  /** When it was taken or, unless it `isDated`, when its file was last written. */
  readonly savedAt?: number;
  readonly isDated?: boolean;
  readonly bytes: number;
  /** The masters and etcd hosts that one of our own backups describes. */
  readonly hosts: readonly Host[];
}

export interface LastBackup {
  readonly file: string;
  readonly createdAt: number;
  readonly hosts: readonly Host[];
  /** Why it cannot be read. */
  readonly fault?: string;
}

/** The file named by `kubemend:inventory`. It may hold passwords, so it never goes into a plan. */
export interface InventoryFile {
  readonly content?: string;
  /** The files of variables that belong to it, by their paths from its folder. Read only on this machine. */
  readonly beside?: Readonly<Record<string, string>>;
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
export interface Observed {
  readonly now: number;
  readonly distro: Layout;
  readonly hosts: Readonly<Record<string, Host>>;
  readonly noAccess: Readonly<Record<string, NoAccess>>;
  readonly members: Readonly<Record<string, MemberState>>;
  /** The masters whose API server is ready. */
  readonly apiServers: readonly string[];
  /** By master, why its API server is neither seen to be ready nor seen to be down. */
  readonly unknownApiServers?: Readonly<Record<string, string>>;
  readonly api?: ApiState;
  /** Missing while the API is down, and for the commands that judge no health. */
  readonly workloads?: Workloads;
  /** What etcd hosts lack for a restore or a rebuild. */
  readonly missingEtcdTools?: readonly Problem[];
  /** The other reads that failed, and that a plan would depend on. */
  readonly failedReads?: readonly Problem[];
  /** By a CA's id, the hosts that hold its key; `STACK` stands for a key given as a secret. */
  readonly keyHolders: Readonly<Record<string, readonly string[]>>;
  readonly snapshot?: SnapshotState;
  readonly chains?: Readonly<Record<string, Chain>>;
  /** The best that there is, if etcd has none of the cluster's data to start on. */
  readonly spareData?: SpareData;
  /** The newest file of `kubemend backup` in the project's folder. Read only when a master has lost files. */
  readonly lastBackup?: LastBackup;
  /** The newest of this cluster's files in the project's folder, if no host has a newer backup. */
  readonly localBackup?: Backup;
  readonly dataLoss?: DataLoss;
  /** Missing unless `kubemend:restoreObjects` is due, and the API is up. */
  readonly savedObjects?: Reading<SavedObjects>;
  /** Of the file that holds the stack's command for shipping backups, which is a secret. */
  readonly shipHash?: string;
  /** Whether a master can connect to a declared endpoint that is not in use yet. */
  readonly endpointAnswers?: boolean;
  /** Read only when a host has yet to join. */
  readonly installed?: Readonly<Record<string, InstalledSoftware>>;
  readonly inventory?: InventoryFile;
  readonly network?: NetworkState;
  /** Read only where nodes join through Ansible. */
  readonly installer?: AnsibleState;
  /** Missing when nothing has moved. */
  readonly scan?: Scan;
}

export const STACK = "(the stack)";
export const BACKUP = "(the backup)";

/** The reason that is given for a read that timed out. */
export const TOO_SLOW = "it was too slow to answer";
