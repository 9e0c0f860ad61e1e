import { notChecked, type Unchecked } from "../../analyze/workloads/verdict.ts";
import { oneLine } from "../../formats/text.ts";
import { mebibytes } from "../../limits.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { componentsOf } from "../../model/host.ts";
import { SLOW_SYNC_MILLISECONDS, type Storage } from "../../model/member.ts";
import type { Problem } from "../../problem.ts";
import type { RiskCheck } from "./risk.ts";

/** By default the kubelet starts to evict pods at 85 or 90. */
const FULL_PERCENT = 85;
const NEAR_QUOTA = 0.8;
/** Fewer say little. */
const LEAST_SYNCS = 100;

export const diskFilling: RiskCheck = {
  reason: "DiskFilling",
  sees: `the disk of etcd, the kubelet or the logs has ${FULL_PERCENT}% of its space or its inodes in use`,
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host }) =>
      (componentsOf(host).length > 0 ? (host.disks ?? []) : [])
        .filter(({ percent }) => percent >= FULL_PERCENT)
        .map(({ mount, of, percent }) => ({
          node: node.name,
          found: `${percent}% of the ${of} of ${oneLine(mount)} ${of === "space" ? "is" : "are"} in use.`,
          remedy: `\`du -xh --max-depth=3 ${oneLine(mount)} | sort -h | tail\` shows what fills it.`,
        })),
    ),
};

/** `judge` gives nothing where the metrics do not tell. */
function onMembers(
  { observed }: ClusterState,
  what: string,
  judge: (storage: Storage) => Problem[] | undefined,
): (Problem | Unchecked)[] {
  return Object.entries(observed.members)
    .filter(([, { serving }]) => serving)
    .flatMap(([node, { storage = {} }]) =>
      (judge(storage) ?? [notChecked(what, "its metrics do not tell")]).map((one) => ({ node, ...one })),
    );
}

export const etcdNearQuota: RiskCheck = {
  reason: "EtcdNearQuota",
  sees: `a member's database has ${NEAR_QUOTA * 100}% of its quota`,
  detect: (cluster) =>
    onMembers(cluster, "etcd is near its quota", ({ bytes, quota }) => {
      if (bytes === undefined || !quota) return undefined;
      const found = `etcd's database has ${mebibytes(bytes)} of its quota of ${mebibytes(quota)}. At the quota it takes no more writes.`;
      return bytes >= quota * NEAR_QUOTA
        ? [{ found, remedy: "Run `etcdctl defrag` on one member at a time, or raise --quota-backend-bytes." }]
        : [];
    }),
};

export const slowSyncs: RiskCheck = {
  reason: "SlowSyncs",
  sees: `over 1% of a member's syncs since it started took more than ${SLOW_SYNC_MILLISECONDS} ms`,
  detect: (cluster) =>
    onMembers(cluster, "etcd's disk is fast enough", ({ syncs, slowSyncs: slow }) => {
      if (syncs === undefined || slow === undefined) return undefined;
      if (syncs < LEAST_SYNCS)
        return [notChecked("etcd's disk is fast enough", `it has made under ${LEAST_SYNCS} syncs since it started`)];
      const found = `${Math.round((100 * slow) / syncs)}% of etcd's syncs took over ${SLOW_SYNC_MILLISECONDS} ms. It needs 99% within 10 ms, or it loses leaders.`;
      return slow > syncs / 100 ? [{ found, remedy: "Give it a faster disk, or one of its own." }] : [];
    }),
};
