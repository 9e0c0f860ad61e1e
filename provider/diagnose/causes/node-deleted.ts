import { lastWorkingNodes, lostMarks } from "../../analyze/last-working.ts";
import { nodeObject } from "../../model/cluster-state.ts";
import { restoreNodes } from "../../operations/api/restore-nodes.ts";
import { step } from "../../operations/operation.ts";
import type { ListedObject } from "../../operations/permission.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { partsOn, restorable } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

export const nodeDeleted: Cause = {
  reason: "NodeDeleted",
  manual: {
    sees: "a Node was deleted, or has registered again without its labels and taints",
    does: "[brings it back](lost-files.md#a-deleted-node) as it was at the last `up`",
  },
  detect(cluster) {
    const last = lastWorkingNodes(cluster);
    const known = restorable(cluster).flatMap(({ node, host }) => {
      const was = runsKubelet(node) ? last[node.name] : undefined;
      return was ? { node: node.name, host, was } : [];
    });
    const restoring = (some: typeof known, listed?: ListedObject[]): Intent => {
      const nodes = Object.fromEntries(some.map(({ node, was }) => [node, was]));
      return { want: "steps", phase: "configureNodes", stages: [[step(cluster, restoreNodes, { nodes, listed })]] };
    };
    if (!cluster.observed.api || cluster.membershipPlan.newCluster) {
      const evidence = [{ source: "the API", saw: "its Nodes cannot be listed yet" }];
      return known.length > 0
        ? [
            {
              kind: "change",
              isUnconfirmed: true,
              message: "A Node may have been deleted.",
              evidence,
              wants: [restoring(known)],
            },
          ]
        : [];
    }
    return known.flatMap((one): Detection[] => {
      const { node, host, was } = one;
      const now = nodeObject(cluster, node);
      const lost = lostMarks(was, now);
      if (!lost) return [];
      const marks = [...Object.entries(lost.labels).map((pair) => pair.join("=")), ...lost.taints];
      // A kubelet registers only when it starts.
      const registering: Intent[] =
        now || !host.components.kubelet ? [] : [{ want: "restart", node, service: "kubelet" }];
      return [
        {
          node,
          message: `The Node ${node} was deleted${now ? ", and has registered again without its labels and taints" : ""}.`,
          evidence: [
            { node, source: "the API", saw: now ? "its Node is newer than the last `up`" : "it has no such Node" },
          ],
          breaks: now ? undefined : partsOn(node, ["kubelet"]),
          wants: [restoring([one], [{ place: node, text: `${node}: ${marks.join(", ")}` }]), ...registering],
        },
      ];
    });
  },
};
