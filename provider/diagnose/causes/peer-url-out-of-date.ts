import { staleUrlsOf } from "../../analyze/etcd/peer-urls.ts";
import type { Cause } from "../finding.ts";

export const peerUrlOutOfDate: Cause = {
  reason: "PeerUrlOutOfDate",
  manual: {
    change: true,
    sees: "etcd knows a member by another peer URL than its settings give",
    does: "updates the member",
  },
  detect: (cluster) =>
    cluster.membershipPlan.kept
      .map((member) => ({ ...member, stale: staleUrlsOf(cluster, member) }))
      .filter(({ stale }) => stale.length > 0)
      .map(({ entry, node, stale }) => ({
        node: node?.name,
        kind: "change",
        message: `etcd knows ${entry.name} by another peer URL than its settings give.`,
        evidence: [{ node: node?.name, source: "etcd's member list", saw: stale.join(", ") }],
        wants: [{ want: "recoverMember", node: node?.name }],
      })),
};
