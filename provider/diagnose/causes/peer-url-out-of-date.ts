import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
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
      .filter((member) => hasStaleUrl(cluster, member))
      .map(({ entry, node }) => ({
        node: node?.name,
        kind: "change",
        message: `etcd knows ${entry.name} by another peer URL than its settings give.`,
        evidence: [{ node: node?.name, source: "etcd's member list", saw: entry.peerUrls.join(", ") }],
        wants: [{ want: "recoverMember", node: node?.name }],
      })),
};
