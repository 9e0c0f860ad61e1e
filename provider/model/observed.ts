import type { Problem } from "../problem.ts";
import type { InstallerFacts } from "./ansible.ts";
import type { ApiFacts } from "./api.ts";
import type { HostFacts } from "./host.ts";
import type { Layout } from "./layout.ts";
import type { MemberFacts } from "./member.ts";
import type { NetworkFacts } from "./network.ts";
import type { SweepFacts } from "./scan.ts";
import type { Kit } from "./software.ts";

export interface SnapshotFacts {
  /** Why it cannot be used. */
  readonly fault?: string;
  readonly hash?: string;
  readonly bytes: number;
  /** The masters and etcd hosts that one of our own backups describes. */
  readonly hosts: readonly HostFacts[];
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
  readonly distro: Layout;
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
  /** Read only where nodes join through Ansible. */
  readonly installer?: InstallerFacts;
  /** Missing when nothing has moved. */
  readonly sweep?: SweepFacts;
}

export const STACK = "(the stack)";
export const BACKUP = "(the backup)";

/** The reason that is given for a read that timed out. */
export const TOO_SLOW = "it was too slow to answer";
