import { type Cause, forMembersDown } from "../finding.ts";

export const memberUnhealthy: Cause = {
  reason: "MemberUnhealthy",
  detect(cluster) {
    const voters = cluster.membership.seats.filter(({ member }) => !member.learner);
    const serving = voters.filter(({ state, heard }) => state === "serving" || (state === "off" && heard)).length;
    if (!cluster.course.quorum || serving === voters.length) return [];
    return [
      {
        message: `etcd has a quorum, but only ${serving} of ${voters.length} members serve.`,
        ...forMembersDown(cluster),
      },
    ];
  },
};
