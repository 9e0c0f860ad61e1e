import { isAmong } from "../../analyze/chain.ts";
import { failingCalls, partsOn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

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
      const isExplained = breaks.every((part) =>
        earlier.some((one) => isAmong(cluster.observed, one.breaks ?? [], part)),
      );
      if (isPending || isExplained || detection.kind) return { ...detection, kind: "symptom", wants: [] };
      return { ...detection, breaks };
    }),
};
