import { type Cause, forMembersDown } from "../finding.ts";

export const memberUnhealthy: Cause = {
  reason: "MemberUnhealthy",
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
