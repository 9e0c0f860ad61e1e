import { nodeHealth } from "../../analyze/health.ts";
import { reachable } from "../../model/cluster-state.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { about, partsOn, toRestartIfDown, unlessJoining } from "../detecting.ts";
import type { Cause } from "../finding.ts";
import { serversDown } from "../servers-down.ts";

export const nodeNotReady: Cause = {
  reason: "NodeNotReady",
  manual: { sees: "a Node is not Ready", does: "restarts its kubelet, likewise" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host }) => {
      const { state, evidence } = nodeHealth(cluster.observed, node.name);
      if (!runsKubelet(node) || state === "healthy" || state === "unknown") return [];
      const servers = "kubelet" in host.startedAt ? serversDown(cluster, host, "kubelet") : [];
      return {
        ...about(node.name, "is not Ready.", "are not Ready."),
        kind: unlessJoining(cluster, node),
        evidence: [evidence],
        concerns: servers.length > 0 ? servers : partsOn(node.name, ["kubelet"]),
        wants: [toRestartIfDown(node.name, "kubelet")],
      };
    }),
};
