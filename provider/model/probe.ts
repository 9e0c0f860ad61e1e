import type { Listener } from "../formats/sockets.ts";
import type { Components } from "./component.ts";

export interface HostFile {
  /** One character per byte. It may hold keys, so it never goes into a plan. */
  readonly content: string;
  readonly hash: string;
  readonly mode: string;
  readonly owner: string;
  /** Device and inode number, which all links to one file share. */
  readonly inode?: string;
  /** On the host's clock. */
  readonly modifiedAt?: number;
}

export interface Certificate {
  readonly path: string;
  readonly commonName: string;
  readonly names: readonly string[];
  readonly notBefore?: number;
  readonly notAfter: number;
  /** The id of the CA that signed it, if that is on this host. */
  readonly authority?: string;
  readonly keyPath?: string;
}

export interface Authority {
  readonly path: string;
  /** The hash of its public key. */
  readonly id: string;
  readonly notBefore?: number;
  readonly notAfter: number;
}

export interface UnitState {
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

export interface SnapshotFile {
  readonly path: string;
  /** On the host's clock. */
  readonly modifiedAt: number;
  readonly bytes: number;
}

/** What the probe script reports. */
export interface Probe {
  readonly hostname: string;
  readonly machineId: string;
  readonly architecture: string;
  /** The host's clock minus ours. */
  readonly clockOffset: number;
  /** When it was read, on its own clock. */
  readonly readAt?: number;
  readonly swap: boolean;
  readonly swapAreas?: readonly string[];
  readonly forwarding: boolean;
  /** Whether bridged traffic passes iptables. It is `unloaded` without the module br_netfilter. */
  readonly bridgeFiltering?: "on" | "off" | "unloaded";
  /** By runtime, the images that it has. Missing where it was not asked, or did not answer. */
  readonly images?: Readonly<Record<string, readonly string[]>>;
  /** The names that its components dial, that are not in /etc/hosts, and whether they resolve. */
  readonly lookups?: Readonly<Record<string, boolean>>;
  /** `member` folders that lie beside etcd's own and were last written before that was made, or while there is none. */
  readonly dataBeside?: readonly { readonly path: string; readonly modifiedAt: number }[];
  readonly freeBytes: number;
  /** How much is in use on the disks of etcd, the kubelet and the logs. */
  readonly disks?: readonly { readonly mount: string; readonly of: "space" | "inodes"; readonly percent: number }[];
  /** The paths that static pods mount, and that are not there. */
  readonly absentMounts?: readonly string[];
  readonly kubeletVersion?: string;
  readonly interfaces: readonly { readonly device: string; readonly address: string; readonly prefix: number }[];
  readonly programs: readonly string[];
  readonly markers: readonly string[];
  /** The command lines of balancers that run outside their units. */
  readonly daemons?: Readonly<Record<string, string>>;
  /** What the distributions' own scripts report. */
  readonly notes?: Readonly<Record<string, string>>;
  readonly units: Readonly<Record<string, UnitState>>;
  /** When each running component started, on the host's clock. */
  readonly startedAt: Readonly<Record<string, number>>;
  readonly files: Readonly<Record<string, HostFile>>;
  readonly oversized: readonly string[];
  readonly etcdData?: EtcdData;
  /** etcd's folder is not simply empty, but whose data it holds cannot be told. This says why. */
  readonly dataFault?: string;
  /** Missing for a host in a backup of format 1. */
  readonly listeners?: readonly Listener[];
  /** Those in kubemend's and the installers' usual places. Missing in what an earlier release has saved. */
  readonly snapshots?: readonly SnapshotFile[];
  /** Missing where none is installed. `error` is that of its last attempt. */
  readonly backupTimer?: { readonly isRunning: boolean; readonly error?: string };
  /** Whether an interrupted run left redirect rules or parked files. */
  readonly hasInterruptedRun: boolean;
  readonly lastRun: string;
}

/** Where a member keeps its data, as paths on the host. */
export interface EtcdFolders {
  readonly dataDir: string;
  readonly walDir?: string;
  /** In place of `member` in the data directory. */
  readonly member?: string;
}

/** What to read beyond the fixed places, once the configuration has named it. */
export interface Wanted extends EtcdFolders {
  readonly files: readonly string[];
  readonly folders: readonly string[];
  readonly names?: readonly string[];
}

/** A host's part in a cluster, as its files give it. */
export interface HostSetup extends Probe {
  readonly components: Components;
  readonly certificates: readonly Certificate[];
  readonly authorities: readonly Authority[];
  /** The id of the Kubernetes CA that this host trusts. */
  readonly cluster?: string;
  readonly nodeName?: string;
}
