import type { RestoreSpec } from "../spec/spec.ts";

/** A snapshot on a host or, without `node`, a file of `kubemend backup` in the project's folder. */
export interface Backup {
  readonly node?: string;
  readonly path: string;
  /** On our clock. */
  readonly savedAt: number;
  readonly bytes: number;
}

export interface CheckedBackup extends Backup {
  readonly revision?: number;
  /** Why it is of no use. */
  readonly fault?: string;
  /** It was read to its end. */
  readonly isSound?: boolean;
}

/** Set when every etcd host was read, and none has the cluster's data. */
export interface DataLoss {
  /** etcd serves, but has started over with nothing. */
  readonly isEmptied: boolean;
  /** Newest first. They are checked until one is sound. */
  readonly backups: readonly CheckedBackup[];
}

export function sourceOfBackup({ node, path }: Backup): RestoreSpec {
  return node ? { host: node, file: path } : { file: path };
}
