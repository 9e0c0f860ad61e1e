import { isIPv6 } from "node:net";
import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { addressesIn, isHostAddress } from "../../formats/address.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import { hasAddress } from "../../model/host.ts";
import type { Problem } from "../../problem.ts";

/** A kubelet reports none of its addresses while the host lacks one of those in its `--node-ip`. */
export function secondAddressProblems(cluster: ClusterState): { refusals: Problem[]; holds: Problem[] } {
  const missing = reachable(cluster).flatMap(({ node, host }) => {
    const map = mapOf(movesAwaiting(cluster.ledger, node.name));
    return addressesIn(host.components.kubelet?.flags["node-ip"] ?? "")
      .filter((address) => isHostAddress(address) && isIPv6(address) !== isIPv6(node.address))
      .filter((address) => Object.keys(map).length > 0 && !hasAddress(host, map[address] ?? address))
      .map((address) => ({ node: node.name, address, next: map[address] }));
  });
  return {
    refusals: missing
      .filter(({ next }) => !next)
      .map(({ node, address }) => ({
        node,
        found: `its kubelet also uses ${address}, which no interface has.`,
        remedy: `Add \`${address}: NEW\` to kubemend:moved.`,
      })),
    holds: missing
      .filter(({ next }) => next)
      .map(({ node, next }) => ({
        node,
        found: `its kubelet is also to use ${next}, which no interface has yet.`,
        remedy: "Give the host that address, or correct kubemend:moved.",
      })),
  };
}
