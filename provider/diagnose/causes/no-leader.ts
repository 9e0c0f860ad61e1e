import { isLeaderless } from "../../analyze/health.ts";
import { CONTROLLERS } from "../../model/component.ts";
import { listOf } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { partsOn, toRestartIfDown } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const noLeader: Cause = {
  reason: "NoLeader",
  manual: {
    sees: "nobody renews the lease of the scheduler or the controller manager",
    does: "restarts those, likewise",
  },
  detect(cluster) {
    const leaderless = CONTROLLERS.filter((name) => isLeaderless(cluster.observed, name));
    if (leaderless.length === 0) return [];
    const masters = withRole(cluster.spec, "control-plane");
    return [
      {
        message: `${listOf(leaderless)} ${leaderless.length === 1 ? "has" : "have"} no leader.`,
        evidence: leaderless.map((name) => ({ source: "the API", saw: `nobody renews the lease of ${name}` })),
        concerns: masters.flatMap(({ name }) => partsOn(name, leaderless)),
        wants: masters.flatMap((node) => leaderless.map((name) => toRestartIfDown(node.name, name))),
      },
    ];
  },
};
