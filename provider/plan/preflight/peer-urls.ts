import { hostOf, isHostAddress, parseAddress } from "../../formats/address.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

function isLoopback(url: string): boolean {
  const host = hostOf(url);
  return host === "localhost" || (parseAddress(host) !== undefined && !isHostAddress(host));
}

/** A lone member may have etcd's default peer URL, where no other host can reach it. */
export function loopbackPeerRefusals({ membershipPlan }: ClusterState): Problem[] {
  return (membershipPlan.joining.length > 0 ? membershipPlan.kept : [])
    .filter(({ entry }) => entry.peerUrls.every(isLoopback))
    .map(({ node, entry }) => ({
      node: node?.name,
      found: `its etcd has the peer URL ${entry.peerUrls.join(", ")}, where a new member cannot reach it.`,
      remedy:
        "Give it --listen-peer-urls and --initial-advertise-peer-urls at its address, and run `pulumi up` before you add one.",
    }));
}
