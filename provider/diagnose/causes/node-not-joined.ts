import { joiningNodes } from "../../analyze/nodes.ts";
import { hasData, nodesOf } from "../../model/cluster-state.ts";
import { listOf } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { about, inStack, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const nodeNotJoined: Cause = {
  reason: "NodeNotJoined",
  manual: { sees: "a declared node is not set up for its roles", does: "[joins it](membership.md)" },
  detect(cluster, earlier) {
    const { members, splitBrain } = cluster.membership;
    const rejoining = [...splitBrain, ...nodesOf(members.filter(hasData))];
    const isExplained = (node: NodeSpec): boolean =>
      rejoining.includes(node) ||
      earlier.some(({ wants }) => wants.some((one) => one.want === "join" && one.node === node.name));
    return joiningNodes(cluster)
      .filter((node) => !isExplained(node))
      .map(({ name, roles }) => ({
        ...about(name, "has yet to join.", "have yet to join."),
        evidence: [inStack(name, `it has the roles ${listOf(roles)}, and is not set up for them all`)],
        wants: toJoin(name),
      }));
  },
};
