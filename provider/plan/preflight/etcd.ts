import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import { nodesOf, type ClusterState } from "../../model/cluster-state.ts";
import { backUp } from "../../operations/etcd/back-up.ts";
import { restoreDataDir } from "../../operations/etcd/restore-data-dir.ts";
import { copySoftware } from "../../operations/host/copy-software.ts";
import { isStep, type Operation, type Step, stepsOf } from "../../operations/operation.ts";
import type { Problem } from "../../problem.ts";

export function diskRefusals({ observed }: ClusterState, steps: readonly Step[]): Problem[] {
  const copies = [...stepsOf(steps, backUp), ...stepsOf(steps, restoreDataDir)];
  return [...Map.groupBy(copies, ({ node }) => node)].flatMap(([node, own]) => {
    const { etcdData, freeBytes = 0 } = observed.hosts[node] ?? {};
    const size = Math.max(etcdData?.bytes ?? 0, observed.snapshot?.bytes ?? 0);
    // Preparing data takes a working copy and the result; the margin is room for etcd's next log file.
    const needed = own.reduce((sum, one) => sum + (isStep(one, backUp) ? size : 2 * size), 128 * MEBIBYTE);
    const found = `the backup needs ${mebibytes(needed)} under /var/lib/kubemend, and ${mebibytes(freeBytes)} of disk are free.`;
    return freeBytes < needed
      ? [{ node, found, remedy: "Free some space; old runs are under /var/lib/kubemend/runs." }]
      : [];
  });
}

/** Without a quorum, only redirects let members find each other when every one of them has moved. */
export function redirectRefusals(cluster: ClusterState): Problem[] {
  const { membershipPlan, observed } = cluster;
  if (
    membershipPlan.quorum ||
    membershipPlan.kept.length < 2 ||
    !membershipPlan.kept.every((member) => hasStaleUrl(cluster, member))
  )
    return [];
  return nodesOf(membershipPlan.kept)
    .filter(({ name }) => !observed.hosts[name]?.programs.includes("iptables"))
    .map(({ name }) => ({
      node: name,
      found: "every etcd member has moved, and bringing them together takes iptables.",
      remedy: "Install it.",
    }));
}

/** What a host is given before its data is prepared includes its sibling's tools and images. */
export function toolRefusals(missingTools: readonly Problem[] | undefined, steps: readonly Step[]): Problem[] {
  const has = (operation: Operation, node?: string): boolean =>
    stepsOf(steps, operation).some((one) => one.node === node);
  return missingTools?.filter(({ node }) => has(restoreDataDir, node) && !has(copySoftware, node)) ?? [];
}
