// etcd's revision as its database holds it. At a start it is that of the newest key or of the last compaction.
import assert from "node:assert";
import { type BoltFile, openBolt, type Patch, putInBucket } from "./bbolt.ts";
import { decoding } from "./damaged-data.ts";

export const COMPACTION_KEYS = ["finishedCompactRev", "scheduledCompactRev"];
export const REVISION_BYTES = 17;

export function decodeRevision(bytes: Buffer): number {
  const revision = Number(bytes.readBigUInt64BE(0));
  assert(bytes.toString("latin1", 8, 9) === "_" && Number.isSafeInteger(revision));
  return revision;
}

export async function readRevision(database: BoltFile): Promise<number> {
  const bucket = await openBolt(database);
  const [meta, newest] = await Promise.all([bucket("meta"), bucket("key", true)]);
  const revisions = [
    ...COMPACTION_KEYS.flatMap((key) => meta.get(key) ?? []),
    ...[...newest.keys()].map((key) => Buffer.from(key, "latin1")),
  ];
  return decoding(database.path, "its revisions", () => Math.max(1, ...revisions.map(decodeRevision)));
}

/** Makes etcd start at `revision`, with all before it compacted, so that whoever watches has to list again. */
export function compactAt(database: BoltFile, revision: number): Promise<{ patches: Patch[]; length: number }> {
  const bytes = Buffer.alloc(REVISION_BYTES);
  bytes.writeBigUInt64BE(BigInt(revision));
  bytes.write("_", 8);
  return putInBucket(database, "meta", new Map(COMPACTION_KEYS.map((key) => [key, bytes])));
}
