import { isAmong } from "../../analyze/chain.ts";
import { kubeletServerOf } from "../../analyze/host/certificates.ts";
import { hostOf, isLoopback } from "../../formats/address.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { runsSteadily } from "../../model/host.ts";
import { failingCalls, partsOn } from "../detecting.ts";
import { SETTLED_SECONDS } from "../diagnose.ts";
import type { Cause } from "../finding.ts";

/** A node's own balancer may come up only with its kubelet: as a static pod, or within RKE2's agent. */
function awaitsKubelet({ observed }: ClusterState, node: string, seconds: number): boolean {
  const host = observed.hosts[node];
  if (!host || runsSteadily(host, "kubelet", seconds)) return false;
  return isLoopback(hostOf(kubeletServerOf(host)));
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
