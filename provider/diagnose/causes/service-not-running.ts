import { stoppedServices } from "../../analyze/files/managed-files.ts";
import { reachable } from "../../model/cluster-state.ts";
import { runsKubelet } from "../../spec/spec.ts";
import type { Cause, Detection } from "../finding.ts";

/** A service that its node cannot do without, such as its own balancer. */
export const serviceNotRunning: Cause = {
  reason: "ServiceNotRunning",
  manual: { sees: "a service that a node depends on, such as its own balancer, has no process", does: "starts it" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host }) =>
      stoppedServices(host, cluster.distro).map(({ name }): Detection => ({
        node: node.name,
        message: `${node.name}: ${name} is not running.`,
        evidence: [{ node: node.name, source: name, saw: "it has its settings, and no process" }],
        wants: runsKubelet(node) ? [{ want: "restart", node: node.name, service: name }] : [],
      })),
    ),
};
