import { movedFrom } from "../../analyze/addresses/moves.ts";
import { nodeObject, reachable } from "../../model/cluster-state.ts";
import type { Cause, Detection } from "../finding.ts";

/** A kubelet has picked another interface, and gets `--node-ip`. */
export const addressMisreported: Cause = {
  reason: "AddressMisreported",
  manual: { sees: "a Node reports another address than the declared one", does: "gives its kubelet `--node-ip`" },
  detect(cluster) {
    const from = movedFrom(cluster);
    return reachable(cluster).flatMap(({ node: { name, address } }): Detection[] => {
      const reported = nodeObject(cluster, name)?.addresses ?? [address];
      const own = [address, ...(cluster.addresses.advertised[name] ?? [])];
      if (name in from || own.some((one) => reported.includes(one))) return [];
      return [
        {
          node: name,
          message: `${name} reports the address ${reported.join(", ")}, not ${address}.`,
          evidence: [{ node: name, source: "its Node", saw: reported.join(", ") }],
          wants: [{ want: "rewriteFiles", node: name }],
        },
      ];
    });
  },
};
