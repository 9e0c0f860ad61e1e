// Which server a node's `server:` names, and which it should.
import { mapOf, movesAwaiting, movesFor } from "../../analyze/addresses/moves.ts";
import { nodeChangesOf } from "../../analyze/nodes.ts";
import { present } from "../../collections.ts";
import { hostOf, joinHostPort, mapAddresses, parseAddress } from "../../formats/address.ts";
import { nodesOf, type ClusterState } from "../../model/cluster-state.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import { type NodeSpec, withRole } from "../../spec/spec.ts";
import { settingOf, sourceOf } from "./config.ts";
import { SUPERVISOR_PORT } from "./paths.ts";

/** A setting as it is once its file has followed every move. */
export function followed({ ledger }: ClusterState, host: Host, name: string): string {
  return mapAddresses(settingOf(host, name), mapOf(movesFor(ledger, host, sourceOf(host, name))));
}

export function serverOf(cluster: ClusterState, host: Host): string {
  return followed(cluster, host, "server");
}

function names(url: string, { name, address }: Pick<NodeSpec, "name" | "address">): boolean {
  const host = hostOf(url);
  return parseAddress(host) ? host === address : host.split(".")[0] === name.split(".")[0];
}

function urlOf({ address }: NodeSpec): string {
  return `https://${joinHostPort(address, SUPERVISOR_PORT)}`;
}

/** Whether a URL leads to a balancer or a floating address, as opposed to one server. */
function isFixed(cluster: ClusterState, url: string): boolean {
  const { spec, observed, recorded, endpoint = "" } = cluster;
  const former = Object.entries(recorded.nodes).map(([name, node]) => ({ name, ...node }));
  const nodes = [...spec.nodes, ...former].filter((node) => node.roles.length > 0 || ("absent" in node && node.absent));
  if (!url || nodes.some((node) => names(url, node))) return false;
  const certified = Object.values(observed.hosts).flatMap((host) => followed(cluster, host, "tls-san").split(","));
  const known = [hostOf(endpoint), ...certified, ...spec.nodes.map(({ address }) => address)];
  return !parseAddress(hostOf(url)) || known.includes(hostOf(url));
}

/** The servers that work by the time of the joins, those that stay first. */
function workingServers({ membershipPlan }: ClusterState): NodeSpec[] {
  return present([membershipPlan.newCluster?.node, ...nodesOf([...membershipPlan.kept, ...membershipPlan.leaving])]);
}

/** A server with no data and no `server:` would found a second cluster. */
export function serverToJoin(cluster: ClusterState, host: Host, sourceNode?: Host): string {
  const working = workingServers(cluster);
  const own = serverOf(cluster, host);
  if (working.some((node) => names(own, node))) return own;
  const fixed = present([own, sourceNode && serverOf(cluster, sourceNode)]).find((url) => isFixed(cluster, url));
  return fixed ?? working.map(urlOf)[0] ?? "";
}

/** What a node's `server:` has to become, if it names a server that leaves. The last server names none. */
export function successorOf(cluster: ClusterState, { node }: NodeWithHost, url: string): string | undefined {
  const { left } = nodeChangesOf(cluster, movesAwaiting(cluster.ledger, node.name));
  const staying = withRole(cluster.spec, "control-plane");
  const isOrphaned =
    left.some((one) => one.role !== "worker" && names(url, one)) && !staying.some((one) => names(url, one));
  const heirs = [...workingServers(cluster), ...staying].filter((one) => one !== node && staying.includes(one));
  return isOrphaned ? (heirs.map(urlOf)[0] ?? "") : undefined;
}
