import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import type { Cause } from "../finding.ts";

export const peerUrlOutOfDate: Cause = {
  reason: "PeerUrlOutOfDate",
  detect: (cluster) =>
    cluster.course.kept
      .filter((seat) => hasStaleUrl(cluster, seat))
      .map(({ member, node }) => ({
        node: node?.name,
        kind: "change",
        message: `etcd knows ${member.name} by another peer URL than its settings give.`,
        evidence: [{ node: node?.name, source: "etcd's member list", saw: member.peerUrls.join(", ") }],
        wants: [{ want: "recoverMember", node: node?.name }],
      })),
};
