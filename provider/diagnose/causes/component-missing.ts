import { describeUnreadable } from "../../analyze/files/empty.ts";
import { processHealth } from "../../analyze/health.ts";
import { missingComponents } from "../../analyze/nodes.ts";
import { hasData, nodesOf, reachable } from "../../model/cluster-state.ts";
import { listOf } from "../../problem.ts";
import { partsOn, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

/** A member that keeps its data, and gets the rest from a sibling. */
export const componentMissing: Cause = {
  reason: "ComponentMissing",
  manual: { sees: "a member has its data, but lacks a component", does: "sets that up like a sibling's" },
  detect(cluster) {
    const members = nodesOf(cluster.membership.members.filter(hasData));
    return reachable(cluster).flatMap(({ node, host }) => {
      const missing = members.includes(node) ? missingComponents(node, host) : [];
      if (missing.length === 0) return [];
      return {
        node: node.name,
        message: `${node.name} has no ${listOf(missing)} set up.${describeUnreadable(host, missing)}`,
        evidence: missing.map((name) => processHealth(host, name).evidence),
        breaks: partsOn(node.name, missing),
        wants: toJoin(node.name),
      };
    });
  },
};
