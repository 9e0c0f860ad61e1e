import { nodeHealth } from "../../analyze/health.ts";
import { reachable } from "../../model/cluster-state.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { about, partsOn, toRestartIfDown, unlessJoining } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const nodeNotReady: Cause = {
  reason: "NodeNotReady",
  manual: { sees: "a Node is not Ready", does: "restarts its kubelet, likewise" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node }) => {
      const { state, evidence } = nodeHealth(cluster.observed, node.name);
      if (!runsKubelet(node) || state === "healthy" || state === "unknown") return [];
      return {
        ...about(node.name, "is not Ready.", "are not Ready."),
        kind: unlessJoining(cluster, node),
        evidence: [evidence],
        concerns: partsOn(node.name, ["kubelet"]),
        wants: [toRestartIfDown(node.name, "kubelet")],
      };
    }),
};
