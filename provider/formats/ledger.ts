import { z } from "zod";
import { RepairError } from "../problem.ts";
import type { AddressMap } from "./address.ts";
import { type Role, ROLES } from "./roles.ts";
import { fromUtf8 } from "./text.ts";

export const STATE_FOLDER = "/var/lib/kubemend";
export const LEDGER_FILE = `${STATE_FOLDER}/ledger.json`;
export const PROGRESS_FILE = `${STATE_FOLDER}/progress.json`;
export const RUNS_FOLDER = `${STATE_FOLDER}/runs`;
/** Holds a file under its own path while a temporary version stands in its place. */
export const PARKED_FOLDER = `${STATE_FOLDER}/parked`;
/** Holds the hash of each parked file, under the same path. */
export const PARKED_SUMS = `${PARKED_FOLDER}/.sums`;
/** In the folder of a run. */
export const ORIGINALS_FILE = "files.json";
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
  /** The id of the cluster's CA. A file has that under `clusterKey`, and here the fingerprint of the CA's certificate. */
  readonly cluster: string;
  readonly clusterKey?: string;
  /** The distribution's name. The first release did not record it. */
  readonly distro?: string;
  /** As of the finished moves. It is recorded only where nothing but the API would tell. */
  readonly endpoint?: string;
  readonly nodes: Readonly<Record<string, RecordedNode>>;
  readonly moves: readonly Move[];
  /** Ids of etcd clusters that a rebuild or a restore replaced. */
  readonly retired: readonly string[];
  readonly restores: readonly { readonly source: string; readonly hash: string; readonly finished: boolean }[];
  /** A hash of the last `kubemend:restoreObjects` that was carried out. */
  readonly restoredObjects?: string;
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

export interface Link {
  readonly to: string;
  readonly hard?: boolean;
}

/** What a run found at a path before it first changed it. With neither a hash nor a link, it found nothing. */
export interface Original {
  readonly path: string;
  /** Of the copy that the run keeps. */
  readonly hash?: string;
  /** The run removed or replaced this link itself. */
  readonly link?: Link;
  /** It kept a component from starting, so a rollback restarts nothing for it. */
  readonly broken?: boolean;
}

export interface Originals {
  readonly version: number;
  readonly files: readonly Original[];
}

export const NO_PROGRESS: Progress = { version: STATE_VERSION, files: {}, restart: [] };

export function emptyLedger(cluster: string): Ledger {
  return { version: STATE_VERSION, serial: 0, cluster, nodes: {}, moves: [], retired: [], restores: [] };
}

const text = z.string();
const texts = z.array(text);
const holders = z.array(z.object({ name: text, role: z.enum(ROLES), address: text }));
const fileState = z.object({ hash: text, move: z.number() });

const ledgerShape = z.object({
  serial: z.number(),
  cluster: text,
  clusterKey: text.optional(),
  distro: text.optional(),
  nodes: z.record(
    text,
    z.object({
      address: text,
      roles: z.array(z.enum(ROLES)),
      hostKey: text.optional(),
      memberId: text.optional(),
      labels: texts,
      taints: texts,
    }),
  ),
  moves: z.array(
    z.object({
      id: z.number(),
      map: z.record(text, text),
      endpoint: z.object({ from: text, to: text }).optional(),
      joined: holders,
      left: holders,
      waiting: texts,
      finished: z.boolean(),
    }),
  ),
  retired: texts,
  restores: z.array(z.object({ source: text, hash: text, finished: z.boolean() })),
  restoredObjects: text.optional(),
});

const progressShape = z.object({
  files: z.record(text, z.object({ before: fileState, after: fileState })),
  restart: texts,
});

const link = z.object({ to: text, hard: z.boolean().optional() });
const originalsShape = z.object({
  files: z.array(
    z.object({ path: text, hash: text.optional(), link: link.optional(), broken: z.boolean().optional() }),
  ),
});

/** Each of our files, with what it costs to do without it. */
function kindOf(path: string): { shape: z.ZodType; without: string } {
  if (path.endsWith(ORIGINALS_FILE))
    return {
      shape: originalsShape,
      without: "a rollback then cannot check this run's copies, or remove its new files",
    };
  if (path.endsWith("progress.json"))
    return {
      shape: progressShape,
      without: "if a run that swaps addresses is unfinished, check this host's files after the next",
    };
  return { shape: ledgerShape, without: "the other hosts have what is needed" };
}

/** `content` has one character per byte. */
export function readState<T extends { version: number }>(path: string, content: string): T {
  const { shape, without } = kindOf(path);
  const damaged = (why: string): RepairError =>
    new RepairError(`${path} is damaged: ${why}. Move it aside; ${without}.`);
  let state: T | undefined;
  try {
    state = JSON.parse(fromUtf8(content)) as T;
  } catch {
    throw damaged("it is not JSON");
  }
  if (typeof state?.version !== "number") throw damaged("it has no version");
  if (state.version > STATE_VERSION)
    throw new RepairError(`${path} was written by a newer kubemend. Upgrade kubemend.`);
  const [issue] = shape.safeParse(state).error?.issues ?? [];
  if (issue) throw damaged(`its field ${issue.path.join(".")} is missing or wrong`);
  return state;
}

/** The last move that a file with this hash has followed, or nothing if someone else changed it in mid-move. */
export function moveReached(record: FileProgress | undefined, hash: string): number | undefined {
  if (!record) return 0;
  return [record.after, record.before].find((state) => state.hash === hash)?.move;
}
