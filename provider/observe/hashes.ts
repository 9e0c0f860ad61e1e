import { setTimeout as sleep } from "node:timers/promises";
import { unique } from "../collections.ts";
import { atLeast } from "../formats/version.ts";
import type { MemberState } from "../model/member.ts";
import type { Observed } from "../model/observed.ts";
import { HostPool } from "./host-pool.ts";

type Members = Observed["members"];

/** Hashes compare only at one revision, after one compaction, and from one version of etcd. */
async function hashesOf(pool: HostPool, members: Members): Promise<Record<string, MemberState["hash"]>> {
  const serving = Object.entries(members).flatMap(([name, { serving, status }]) =>
    serving && status ? { name, ...status } : [],
  );
  const isComparable = unique(serving.map(({ clusterId, version }) => `${clusterId} ${version}`)).length === 1;
  if (serving.length < 2 || !isComparable || !atLeast(serving[0]?.version ?? "", 3, 3)) return {};
  const revision = Math.min(...serving.map((one) => one.revision));
  const hashes = await Promise.all(
    serving.map(async ({ name }) => ({ name, ...(await pool.withEtcd(name, (etcd) => etcd.hash(revision))) })),
  );
  if (unique(hashes.map(({ compacted }) => compacted)).length > 1) return {};
  return Object.fromEntries(hashes.map(({ name, hash }) => [name, { revision, value: hash }]));
}

/** A difference counts if it is seen twice. Hashes that cannot be had accuse nobody; the proof asks again. */
export async function withHashes(pool: HostPool, members: Members): Promise<Members> {
  const read = (): ReturnType<typeof hashesOf> => hashesOf(pool, members).catch(() => ({}));
  const first = await read();
  const differs = unique(Object.values(first).map((hash) => hash?.value)).length > 1;
  const hashes = differs ? await sleep(1000).then(read) : first;
  return Object.fromEntries(
    Object.entries(members).map(([name, member]) => [name, hashes[name] ? { ...member, hash: hashes[name] } : member]),
  );
}
