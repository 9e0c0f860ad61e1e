import { processHealth } from "../../../analyze/health.ts";
import { inStack } from "../../../diagnose/detecting.ts";
import type { Cause, Detection } from "../../../diagnose/finding.ts";
import { step } from "../../../operations/operation.ts";
import { unitForRoles } from "../config.ts";
import { joins, rke2Nodes } from "../joins.ts";
import { forgetPassword } from "../operations.ts";

/** A snapshot may hold the passwords of earlier installations, and an agent that does not start may have lost its own. */
export const nodePasswordStale: Cause = {
  reason: "NodePasswordStale",
  manual: {
    change: true,
    sees: "RKE2: the cluster may hold another password for a node",
    does: "deletes the stored one",
  },
  detect(cluster) {
    const isRestoring =
      cluster.membershipPlan.newCluster?.from === "snapshot" ||
      cluster.recorded.restores.some(({ finished }) => !finished);
    return rke2Nodes(cluster).flatMap((target): Detection[] => {
      const { name: node } = target.node;
      const isStopped = unitForRoles(target.node) === "rke2-agent" && target.host.startedAt.kubelet === undefined;
      if (joins(cluster, target) || !(isRestoring || isStopped)) return [];
      return [
        {
          node,
          kind: "change",
          message: `The cluster may have another node password for ${node}.`,
          evidence: [
            isRestoring ? inStack(node, "it has kubemend:restore") : processHealth(target.host, "kubelet").evidence,
          ],
          wants: [
            {
              want: "steps",
              phase: "prepareNodes",
              stages: [[step(cluster, forgetPassword, { node })]],
              together: true,
            },
          ],
        },
      ];
    });
  },
};
