import { dueIn } from "../../../diagnose/detecting.ts";
import type { Cause } from "../../../diagnose/finding.ts";
import { NODE_CONFIG } from "../layout.ts";
import { allJoiners } from "../plan/joiners.ts";
import { configuringStep, groupStages, misconfigured } from "../plan/node-groups.ts";

/** The nodes change one at a time, since their kubelets restart. */
export const nodeGroupDiffers: Cause = {
  reason: "NodeGroupDiffers",
  manual: {
    sees: "OKD: a node lacks its declared node group or reservations",
    does: "configures it, one node at a time",
  },
  detect: (cluster) =>
    misconfigured(cluster).map((node) => {
      const configuring = [configuringStep(cluster, node)];
      return {
        node: node.name,
        kind: allJoiners(cluster).includes(node) ? "symptom" : "fault",
        message: `${node.name} does not have the declared node group or reservations.`,
        evidence: dueIn(NODE_CONFIG, configuring),
        wants: [
          { want: "steps", phase: "prepareNodes", stages: groupStages(cluster, node) },
          { want: "steps", phase: "configureNodes", stages: [configuring] },
        ],
      };
    }),
};
