import { forMembersDown } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const memberUnhealthy: Cause = {
  reason: "MemberUnhealthy",
  manual: {
    sees: "etcd has a quorum, but a member does not serve",
    does: "starts it again, or removes it if it is dead",
  },
  detect(cluster) {
    const voters = cluster.membership.members.filter(({ entry }) => !entry.learner);
    const serving = voters.filter(
      ({ state, isActivePeer }) => state === "healthy" || (state === "unreachable" && isActivePeer),
    ).length;
    if (!cluster.membershipPlan.quorum || serving === voters.length) return [];
    return [
      {
        message: `etcd has a quorum, but only ${serving} of ${voters.length} members serve.`,
        ...forMembersDown(cluster),
      },
    ];
  },
};
