import { apiServerHealth, isLeaderless, processHealth } from "../../analyze/health.ts";
import { reachable } from "../../model/cluster-state.ts";
import { CONTROLLERS } from "../../model/component.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { partsOn, toRestartIfDown, unlessJoining } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

export const componentNotRunning: Cause = {
  reason: "ComponentNotRunning",
  manual: { sees: "a kubelet, scheduler or controller manager has no process", does: "restarts it, likewise" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host }) => {
      const { observed } = cluster;
      const wanted = [
        ...(runsKubelet(node) ? (["kubelet"] as const) : []),
        ...(node.roles.includes("control-plane") ? CONTROLLERS : []),
      ];
      return wanted.flatMap((name): Detection[] => {
        const { state, evidence } = processHealth(host, name);
        if (state !== "unhealthy") return [];
        // A controller ends when it loses its API server or its lease.
        const follows =
          name !== "kubelet" &&
          (apiServerHealth(observed, node.name).state !== "healthy" || isLeaderless(observed, name));
        return [
          {
            node: node.name,
            kind: follows ? "symptom" : unlessJoining(cluster, node),
            message: `${node.name}: ${name} is not running.`,
            evidence: [evidence],
            concerns: partsOn(node.name, [name]),
            wants: [toRestartIfDown(node.name, name)],
          },
        ];
      });
    }),
};
