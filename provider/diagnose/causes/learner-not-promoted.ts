import type { Cause } from "../finding.ts";

export const learnerNotPromoted: Cause = {
  reason: "LearnerNotPromoted",
  detect: ({ membership }) =>
    membership.seats
      .filter(({ member }) => member.learner)
      .map(({ member, node }) => ({
        message: `etcd has a learner at ${member.peerUrls.join(", ")} that never became a member.`,
        evidence: [{ node: node?.name, source: "etcd's member list", saw: `${member.id} is a learner` }],
        wants: [{ want: "removeMember", node: node?.name }],
      })),
};
