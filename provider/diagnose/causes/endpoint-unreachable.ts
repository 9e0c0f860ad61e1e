import { isAmong } from "../../analyze/chain.ts";
import { hasBalancerPod } from "../../analyze/files/pod-readers.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { runsSteadily } from "../../model/host.ts";
import { failingCalls, partsOn } from "../detecting.ts";
import { SETTLED_SECONDS } from "../diagnose.ts";
import type { Cause } from "../finding.ts";

/** A node's own balancer may be a static pod, which then needs the kubelet as much as the kubelet needs it. */
function awaitsKubelet({ observed, distro }: ClusterState, node: string, seconds: number): boolean {
  const host = observed.hosts[node];
  return Boolean(host && hasBalancerPod(host, distro) && !runsSteadily(host, "kubelet", seconds));
}

export const endpointUnreachable: Cause = {
  reason: "EndpointUnreachable",
  manual: {
    sees: "an API server is ready, but a node cannot connect to the address that its kubelet dials",
    does: "[names the nodes and the address](../health.md#traffic)",
  },
  detect: (cluster, earlier) =>
    failingCalls(cluster, earlier, "endpoint").map((detection) => {
      // A host that is off may be what serves it, and catches up later.
      const isPending = cluster.spec.nodes.some(({ name, absent }) => !absent && !(name in cluster.observed.hosts));
      const breaks = detection.evidence.flatMap(({ node = "" }) => partsOn(node, ["kubelet"]));
      const isExplained = breaks.every(
        (part) =>
          awaitsKubelet(cluster, part.node, 0) ||
          earlier.some((one) => isAmong(cluster.observed, one.breaks ?? [], part)),
      );
      if (isPending || isExplained || detection.kind) return { ...detection, kind: "symptom", wants: [] };
      return { ...detection, breaks: breaks.filter(({ node }) => !awaitsKubelet(cluster, node, SETTLED_SECONDS)) };
    }),
};
