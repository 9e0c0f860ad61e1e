import { servesSecondCluster } from "../analyze/etcd/second-cluster.ts";
import { judgeWorkloads } from "../analyze/workloads/judge.ts";
import { notChecked, type Unchecked } from "../analyze/workloads/verdict.ts";
import { present } from "../collections.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { type Problem, someOf } from "../problem.ts";
import { backupFails, backupStale, noBackup } from "./risks/backups.ts";
import { certificateExpiring } from "./risks/expiry.ts";
import { swapInFstab, unitNotEnabled, wouldNotStart } from "./risks/reboot.ts";
import { evenMembers, flagsDiffer, oneCopyOfKey } from "./risks/redundancy.ts";
import type { Risk, RiskCheck } from "./risks/risk.ts";
import { diskFilling, etcdNearQuota, slowSyncs } from "./risks/storage.ts";
import { webhookIgnored, webhookWithoutBackend } from "./risks/webhooks.ts";

export const RISKS: readonly RiskCheck[] = [
  unitNotEnabled,
  swapInFstab,
  wouldNotStart,
  certificateExpiring,
  etcdNearQuota,
  diskFilling,
  slowSyncs,
  webhookWithoutBackend,
  webhookIgnored,
  flagsDiffer,
  oneCopyOfKey,
  evenMembers,
  noBackup,
  backupStale,
  backupFails,
];

export interface Outlook {
  readonly risks: readonly Risk[];
  readonly unchecked: readonly Unchecked[];
}

/** One for all the nodes that have the same. */
function merged<T extends Problem>(problems: readonly T[]): T[] {
  return [...Map.groupBy(problems, ({ found, remedy }) => `${found} ${remedy}`).values()].flatMap((same) => {
    const nodes = present(same.map(({ node }) => node));
    return same.slice(0, 1).map((first) => (nodes.length > 1 ? { ...first, node: someOf(nodes) } : first));
  });
}

function uncomparedHashes(cluster: ClusterState): Unchecked[] {
  const serving = Object.entries(cluster.observed.members).flatMap(([node, member]) =>
    member.serving && !servesSecondCluster(cluster, node) ? member : [],
  );
  const why = "their hashes could not be had for one revision, from one version of etcd";
  return serving.length > 1 && serving.some(({ hash }) => !hash)
    ? [notChecked("etcd's members have the same data", why)]
    : [];
}

/** What is no fault, and not known to be well either. */
export function assessRisks(cluster: ClusterState): Outlook {
  const all = RISKS.flatMap(({ reason, detect }) =>
    detect(cluster).map((one) => ("failed" in one ? one : { reason, ...one })),
  );
  return {
    risks: merged(all.filter((one): one is Risk => "reason" in one)),
    unchecked: merged([
      ...judgeWorkloads(cluster.spec, cluster.observed).unchecked,
      ...uncomparedHashes(cluster),
      ...all.filter((one): one is Unchecked => "failed" in one),
    ]),
  };
}
