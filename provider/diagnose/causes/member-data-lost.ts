import { damageOn, isBlank } from "../../analyze/nodes.ts";
import { about, type Cause, toJoin } from "../finding.ts";

export const memberDataLost: Cause = {
  reason: "MemberDataLost",
  detect: (cluster) =>
    cluster.membership.seats.flatMap(({ node, state, member }) => {
      if (!node?.roles.includes("etcd") || state !== "lost" || member.learner) return [];
      if (isBlank(cluster, node) || cluster.membership.splinters.includes(node) || damageOn(cluster, node.name))
        return [];
      return {
        ...about(node.name, "has lost its etcd data.", "have lost their etcd data."),
        evidence: [{ node: node.name, source: "etcd's folder", saw: `it does not hold member ${member.id}` }],
        wants: toJoin(node.name),
      };
    }),
};
