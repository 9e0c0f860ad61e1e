import type { Cause, Detection } from "../../../diagnose/finding.ts";
import { step } from "../../../operations/operation.ts";
import { dropGroup } from "../operations/configure.ts";
import { inventoryStep } from "../plan/joiners.ts";
import { unusedGroups } from "../plan/node-groups.ts";
import { GROUP_NAMESPACE } from "../observe.ts";

export const nodeGroupUnused: Cause = {
  reason: "NodeGroupUnused",
  manual: { change: true, sees: "OKD: no node needs a node group that kubemend made", does: "deletes it" },
  detect: (cluster) =>
    cluster.spec.nodes.flatMap((node) =>
      unusedGroups(cluster, node).map((group): Detection => {
        const stages = [
          inventoryStep(cluster, node, [{ op: "node-group", name: group, existing: [] }]),
          [step(cluster, dropGroup, { node: node.name, group })],
        ];
        return {
          node: node.name,
          kind: "change",
          message: `The node group ${group} is no longer needed.`,
          evidence: [{ source: "the API", saw: `the ConfigMap ${GROUP_NAMESPACE}/${group}` }],
          wants: [{ want: "steps", phase: "cleanUp", stages }],
        };
      }),
    ),
};
