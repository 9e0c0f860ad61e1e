import { splitHostPort } from "../formats/address.ts";
import type { MemberEntry } from "../formats/logged-members.ts";
import { sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import { atLeast } from "../formats/version.ts";
import { type MemberState, SLOW_SYNC_MILLISECONDS, type Storage } from "../model/member.ts";
import { DEFINE_DIAL } from "../scripts/dial.ts";
import type { HostPool } from "./host-pool.ts";

export interface RaftMetrics {
  readonly hasLeader: boolean;
  /** The ids of the members that it has a working connection to. Missing before etcd 3.4. */
  readonly activePeers?: readonly string[];
  readonly storage: Storage;
}

function storageIn(metrics: string): Storage {
  const read = (name: string): number | undefined => valuesAfter(`etcd_${name}`, metrics).map(Number)[0];
  const syncs = read("disk_wal_fsync_duration_seconds_count");
  const fast = read(`disk_wal_fsync_duration_seconds_bucket.le="${SLOW_SYNC_MILLISECONDS / 1000}".`);
  return {
    bytes: read("(?:debugging_)?mvcc_db_total_size_in_bytes"),
    quota: read("server_quota_backend_bytes"),
    syncs,
    slowSyncs: syncs === undefined || fast === undefined ? undefined : syncs - fast,
  };
}

export async function raftMetrics(pool: HostPool, name: string): Promise<RaftMetrics> {
  const metrics = await pool.etcdMetrics(name);
  const hasLeader = /^etcd_server_has_leader (\d)/m.exec(metrics)?.[1];
  if (!hasLeader) throw new Error("its metrics do not say whether it has a leader");
  const version = /^etcd_server_version\{server_version="([^"]*)/m.exec(metrics)?.[1] ?? "0.0";
  const active = [...metrics.matchAll(/^etcd_network_active_peers\{.*Remote="(\w+)".*\} 1$/gm)];
  return {
    hasLeader: hasLeader === "1",
    activePeers: atLeast(version, 3, 4) ? active.map(([, id = ""]) => id) : undefined,
    storage: storageIn(metrics),
  };
}

/** The members whose peer port takes a connection from this host. */
async function dialPeers(pool: HostPool, name: string, members: readonly MemberEntry[]): Promise<string[]> {
  const dials = members.flatMap(({ id, peerUrls }) =>
    peerUrls
      .flatMap((url) => splitHostPort(url) ?? [])
      .map(({ host, port }) => sh`{ ! dial ${host} ${port} >/dev/null || echo open ${id}; } &`),
  );
  // Without these every dial would fail, and every member pass for dead.
  const script = sh`timeout 20 bash -c :; ${[DEFINE_DIAL, ...dials]} wait`;
  return valuesAfter("open", await pool.connection(name).run(script));
}

/** With the other members that this one is in touch with. Where its metrics do not tell those, its host dials them. */
export async function peersAndStorageOf(
  pool: HostPool,
  name: string,
  listed: readonly MemberEntry[] | Promise<readonly MemberEntry[]>,
): Promise<Pick<MemberState, "activePeers" | "storage">> {
  const [others, metrics] = await Promise.all([listed, raftMetrics(pool, name).catch(() => undefined)]);
  const { activePeers, storage } = metrics ?? {};
  return { storage, activePeers: others.length === 0 ? [] : (activePeers ?? (await dialPeers(pool, name, others))) };
}
