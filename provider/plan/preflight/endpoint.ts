import { hasLocalBalancers, isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { addsRole, removesRole } from "../../analyze/nodes.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import { nodeObject, reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { listNames, withRole } from "../../spec/spec.ts";

export function endpointRefusals(cluster: ClusterState): Problem[] {
  const { spec, endpoint = "", recorded } = cluster;
  if (!endpoint) return [];
  const address = hostOf(endpoint);
  const owner = spec.nodes.find((node) => !node.absent && node.address === address);
  const former = spec.nodes.find(
    (node) =>
      removesRole(cluster, node, "control-plane") &&
      [node.address, recorded.nodes[node.name]?.address, ...(nodeObject(cluster, node.name)?.addresses ?? [])].includes(
        address,
      ),
  );
  if (former && !owner?.roles.includes("control-plane")) {
    return [
      {
        node: former.name,
        found: `it is to leave, but clients dial it at ${endpoint}.`,
        remedy: "Set kubemend:endpoint to a balancer, or to a master that stays.",
      },
    ];
  }
  const added = withRole(spec, "control-plane").filter(
    (node) =>
      addsRole(cluster, node, "control-plane") && !cluster.membership.members.some((member) => member.node === node),
  );
  const isLone =
    cluster.membership.members.length === 1 &&
    owner?.roles.includes("control-plane") &&
    !cluster.membershipPlan.newCluster;
  if (added.length === 0 || spec.endpoint || !isLone || hasLocalBalancers(cluster.observed, cluster.distro)) return [];
  return [
    {
      node: listNames(added),
      found: `more masters need an endpoint, and clients dial ${owner?.name} itself.`,
      remedy: "Set kubemend:endpoint to a balancer or VIP in front of the masters.",
    },
  ];
}

export function unplacedBalancers(cluster: ClusterState): Problem[] {
  const { observed, endpoint = "", distro, ledger, believed, addresses } = cluster;
  const address = hostOf(endpoint);
  const isHeld = Object.values(observed.hosts).some(({ interfaces }) =>
    interfaces.some((own) => own.address === address),
  );
  if (observed.api || !isHostAddress(address) || isHeld || isConfiguredIn(observed, address, "vip")) return [];
  return reachable(cluster)
    .filter(
      ({ node, host }) =>
        node.roles.length === 0 &&
        (!believed[node.name]?.length || addresses.unproven[node.name]?.includes(address)) &&
        managedFilesOn(host, distro, ledger.cluster).some(
          ({ path, readers }) =>
            readers.length > 0 && hostServiceOf(path)?.kind && readBackends(host.files[path]?.content ?? "").length > 0,
        ),
    )
    .map(({ node }) => ({
      node: node.name,
      found: `it runs a balancer, but clients dial ${endpoint}, which no listed host has.`,
      remedy: `If that was its address, set previousAddress: ${address}`,
    }));
}
