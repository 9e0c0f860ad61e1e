import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { podsOf } from "../../analyze/host/components.ts";
import { removesRole } from "../../analyze/nodes.ts";
import { unique } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { releaseKubeVip } from "../../operations/network/release-kube-vip.ts";
import { type Stage, step } from "../../operations/operation.ts";

/** kube-vip's pod may be killed before it has given its address up, and the next pod does not know that one. */
export function releaseStage(cluster: ClusterState): Stage {
  const { spec, observed, distro, ledger } = cluster;
  return spec.nodes.flatMap((node) => {
    const host = observed.hosts[node.name];
    const { path = "" } = (host && podsOf(host, distro).find(({ pod }) => pod.name === "kube-vip")) ?? {};
    const written = /name: ["']?(?:vip_)?address["']?\s+value: ["']?([^\s"']+)/.exec(
      host?.files[path]?.content ?? "",
    )?.[1];
    const floating = parseAddress(written ?? "");
    if (!floating) return [];
    const moved = Object.entries(mapOf(movesAwaiting(ledger, node.name))).filter((pair) => pair.includes(floating));
    const addresses = unique([
      ...moved.map(([old]) => old),
      ...(removesRole(cluster, node, "control-plane") ? [floating] : []),
    ]);
    return addresses.length > 0 ? step(cluster, releaseKubeVip, { node: node.name, addresses }) : [];
  });
}
