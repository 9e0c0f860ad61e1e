import type { Cause } from "../finding.ts";

export const learnerNotPromoted: Cause = {
  reason: "LearnerNotPromoted",
  manual: { sees: "a learner never became a member", does: "removes it" },
  detect: ({ membership }) =>
    membership.members
      .filter(({ entry }) => entry.learner)
      .map(({ entry, node }) => ({
        message: `etcd has a learner at ${entry.peerUrls.join(", ")} that never became a member.`,
        evidence: [{ node: node?.name, source: "etcd's member list", saw: `${entry.id} is a learner` }],
        wants: [{ want: "removeMember", node: node?.name }],
      })),
};
