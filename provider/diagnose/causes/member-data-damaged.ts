import { damageOn } from "../../analyze/nodes.ts";
import { withRole } from "../../spec/spec.ts";
import { partsOn, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const memberDataDamaged: Cause = {
  reason: "MemberDataDamaged",
  manual: {
    sees: "a member's database or log is damaged or stale, or its data differs from the others'",
    does: "[sets the data aside and rejoins it](damaged-etcd.md) or, with consent, rebuilds",
  },
  detect: (cluster) =>
    withRole(cluster.spec, "etcd").flatMap(({ name: node }) => {
      const damage = damageOn(cluster, node);
      if (!damage) return [];
      return {
        node,
        message: `${node} has damaged etcd data: ${damage}.`,
        evidence: [{ node, source: "etcd's folder", saw: damage }],
        breaks: partsOn(node, ["etcd"]),
        wants: toJoin(node),
      };
    }),
};
