import { setTimeout as sleep } from "node:timers/promises";
import { unique } from "../collections.ts";
import { atLeast } from "../formats/version.ts";
import type { MemberState, MemberStatus } from "../model/member.ts";
import type { Observed } from "../model/observed.ts";
import { HostPool } from "./host-pool.ts";

type Members = Observed["members"];

interface Serving extends MemberStatus {
  readonly name: string;
  readonly listed: readonly string[];
}

/** A first master that started over has the ids that it had, but lists none of the others. */
function arePeers(one: Serving, other: Serving): boolean {
  const isMutual = one.listed.includes(other.memberId) && other.listed.includes(one.memberId);
  return one.clusterId === other.clusterId && isMutual;
}

/** Those that serve in the largest etcd cluster. A second one's data differs without being damaged. */
function servingPeers(members: Members): Serving[] {
  const serving = Object.entries(members).flatMap(([name, { serving, status, members: listed = [] }]) =>
    serving && status ? { name, listed: listed.map(({ id }) => id), ...status } : [],
  );
  const clusters = serving.map((one) => serving.filter((other) => arePeers(one, other)));
  return clusters.sort((left, right) => right.length - left.length)[0] ?? [];
}

/** Hashes compare only at one revision, after one compaction, and from one version of etcd. */
async function hashesOf(pool: HostPool, members: Members): Promise<Record<string, MemberState["hash"]>> {
  const serving = servingPeers(members);
  const isComparable = unique(serving.map(({ version }) => version)).length === 1;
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
