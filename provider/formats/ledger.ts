import { RepairError } from "../problem.ts";
import type { Role } from "../spec/spec.ts";
import type { AddressMap } from "./address.ts";

export const STATE_FOLDER = "/var/lib/kubemend";
export const LEDGER_FILE = `${STATE_FOLDER}/ledger.json`;
export const PROGRESS_FILE = `${STATE_FOLDER}/progress.json`;
export const RUNS_FOLDER = `${STATE_FOLDER}/runs`;
/** Holds a file under its own path while a temporary version stands in its place. */
export const PARKED_FOLDER = `${STATE_FOLDER}/parked`;
export const STATE_VERSION = 1;

export interface RoleHolder {
  readonly name: string;
  readonly role: Role;
  readonly address: string;
}

/** A change that files and objects all over the cluster must follow, each exactly once. */
export interface Move {
  readonly id: number;
  readonly map: AddressMap;
  readonly endpoint?: { readonly from: string; readonly to: string };
  readonly joined: readonly RoleHolder[];
  readonly left: readonly RoleHolder[];
  /** Hosts whose files may not have followed yet. */
  readonly waiting: readonly string[];
  /** Whether etcd and the API objects have followed. */
  readonly finished: boolean;
}

export interface RecordedNode {
  readonly address: string;
  readonly roles: readonly Role[];
  readonly hostKey?: string;
  readonly memberId?: string;
  /** Labels and taints that the stack declared, so that one which it no longer declares can be taken off. */
  readonly labels: readonly string[];
  readonly taints: readonly string[];
}

/** What kubemend remembers about a cluster. Every host has a copy, and the highest serial counts. */
export interface Ledger {
  readonly version: number;
  readonly serial: number;
  /** Fingerprint of the cluster's CA. */
  readonly cluster: string;
  readonly nodes: Readonly<Record<string, RecordedNode>>;
  readonly moves: readonly Move[];
  /** Ids of etcd clusters that a rebuild or a restore replaced. */
  readonly retired: readonly string[];
  readonly restores: readonly { readonly source: string; readonly hash: string; readonly finished: boolean }[];
}

export interface FileProgress {
  /** The file's hash and last applied move, before and after the write. Recorded ahead of it. */
  readonly before: { readonly hash: string; readonly move: number };
  readonly after: { readonly hash: string; readonly move: number };
}

/** How far one host has come. */
export interface Progress {
  readonly version: number;
  readonly files: Readonly<Record<string, FileProgress>>;
  /** Services that have yet to pick up files that were written for them. */
  readonly restart: readonly string[];
}

export const NO_PROGRESS: Progress = { version: STATE_VERSION, files: {}, restart: [] };

export function emptyLedger(cluster: string): Ledger {
  return { version: STATE_VERSION, serial: 0, cluster, nodes: {}, moves: [], retired: [], restores: [] };
}

export function readState<T extends { version: number }>(path: string, content: string): T {
  let state: T | undefined;
  try {
    state = JSON.parse(content) as T;
  } catch {
    state = undefined;
  }
  if (typeof state?.version !== "number")
    throw new RepairError(`${path} is damaged. Move it aside; the other hosts have what is needed.`);
  if (state.version > STATE_VERSION)
    throw new RepairError(`${path} was written by a newer kubemend. Upgrade kubemend.`);
  return state;
}

/** The last move that a file with this hash has followed, or nothing if someone else changed it in mid-move. */
export function moveReached(record: FileProgress | undefined, hash: string): number | undefined {
  if (!record) return 0;
  return [record.after, record.before].find((state) => state.hash === hash)?.move;
}
