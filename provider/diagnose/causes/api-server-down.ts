import { apiServerHealth } from "../../analyze/health.ts";
import { reachable } from "../../model/cluster-state.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import { withRole } from "../../spec/spec.ts";
import { about, membersDown, partsOn, toRestartIfDown, unlessJoining } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** The controllers beside it restart too, which clears their back-off. */
export const apiServerDown: Cause = {
  reason: "ApiServerDown",
  manual: {
    sees: "an API server is not ready",
    does: "restarts it and its controllers after their cause is mended; without one, only starts what has no process",
  },
  detect(cluster) {
    const { spec, observed } = cluster;
    const down = reachable(cluster)
      .filter(({ node }) => node.roles.includes("control-plane"))
      .map(({ node }) => ({ node, ...apiServerHealth(observed, node.name) }))
      .filter(({ state }) => state === "unhealthy");
    const each = down.map(({ node, evidence }): Detection => ({
      ...about(node.name, "has no ready API server.", "have no ready API server."),
      kind: observed.api ? unlessJoining(cluster, node) : "symptom",
      evidence: [evidence],
      concerns: cluster.membershipPlan.quorum ? partsOn(node.name, ["kube-apiserver"]) : membersDown(cluster),
      wants: CONTROL_PLANE.map((service) => toRestartIfDown(node.name, service)),
    }));
    const masters = withRole(spec, "control-plane");
    // A stack without masters is refused, and no API server was asked.
    if (observed.api || masters.length === 0) return each;
    const message = masters.every(({ name }) => name in observed.hosts)
      ? "The Kubernetes API is down."
      : "No master that answers has a ready API server.";
    return [
      {
        message,
        evidence: masters.map(({ name }) => apiServerHealth(observed, name).evidence),
        concerns: each.flatMap(({ concerns = [] }) => concerns),
        wants: [],
      },
      ...each,
    ];
  },
};
