import { hostOf, isHostAddress, parseAddress } from "../../formats/address.ts";
import type { Situation } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

function isLoopback(url: string): boolean {
  const host = hostOf(url);
  return host === "localhost" || (parseAddress(host) !== undefined && !isHostAddress(host));
}

/** A lone member may have etcd's default peer URL, where no other host can reach it. */
export function loopbackPeerRefusals({ course }: Situation): Problem[] {
  return (course.joining.length > 0 ? course.kept : [])
    .filter(({ member }) => member.peerUrls.every(isLoopback))
    .map(({ node, member }) => ({
      node: node?.name,
      found: `its etcd has the peer URL ${member.peerUrls.join(", ")}, where a new member cannot reach it.`,
      remedy:
        "Give it --listen-peer-urls and --initial-advertise-peer-urls at its address, and run `pulumi up` before you add one.",
    }));
}
