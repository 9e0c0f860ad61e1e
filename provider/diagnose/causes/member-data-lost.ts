import { damageOn, isBlank } from "../../analyze/nodes.ts";
import { about, partsOn, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const memberDataLost: Cause = {
  reason: "MemberDataLost",
  manual: { sees: "a member's folder does not hold its data", does: "[removes and rejoins it](wiped-master.md)" },
  detect: (cluster) =>
    cluster.membership.members.flatMap(({ node, state, entry }) => {
      if (!node?.roles.includes("etcd") || state !== "dataLost" || entry.learner) return [];
      if (isBlank(cluster, node) || cluster.membership.splitBrain.includes(node) || damageOn(cluster, node.name))
        return [];
      return {
        ...about(node.name, "has lost its etcd data.", "have lost their etcd data."),
        evidence: [{ node: node.name, source: "etcd's folder", saw: `it does not hold member ${entry.id}` }],
        breaks: partsOn(node.name, ["etcd"]),
        wants: toJoin(node.name),
      };
    }),
};
