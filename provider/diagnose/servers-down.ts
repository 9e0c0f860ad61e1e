// A process that runs does no work while what it dials is down, and that is no fault of its own.
import { dependents, works } from "../analyze/chain.ts";
import { kubeletServerOf } from "../analyze/host/certificates.ts";
import { addressOn, leadsTo } from "../analyze/host/dialled.ts";
import { apiListener } from "../analyze/host/endpoints.ts";
import { isLoopback, splitHostPort } from "../formats/address.ts";
import type { ChainLink, Part } from "../model/chain.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { Host } from "../model/host.ts";
import { valueIn } from "../model/workloads.ts";
import { membersDown, partsOn } from "./detecting.ts";

/** The API server that a kubelet dials with no balancer between them. On a master, that is often its own. */
function apiServerOf(client: Host, hosts: readonly Host[]): Part[] {
  const { host: name = "", port } = splitHostPort(kubeletServerOf(client)) ?? {};
  const address = addressOn(client, name);
  const isDialled = (host: Host): boolean => {
    const listener = apiListener(host);
    // A balancer may have the same port at another address.
    const isBound = listener.host === address || isLoopback(listener.host);
    return listener.port === port && isBound && leadsTo(client, address, host);
  };
  return hosts
    .filter((host) => host.components["kube-apiserver"] && isDialled(host))
    .map((host) => ({ node: host.name, link: "kube-apiserver" }));
}

/** The servers on listed hosts that a link cannot work without, and that do not work. */
export function serversDown(cluster: ClusterState, host: Host, link: ChainLink): Part[] {
  const { observed, membershipPlan } = cluster;
  const isDown = (server: Part): boolean => !works(observed, server);
  if (link === "kubelet") return apiServerOf(host, Object.values(observed.hosts)).filter(isDown);
  if (link !== "etcd" && link !== "kube-apiserver") return [];
  if (membershipPlan.quorum)
    return link !== "etcd" && dependents(host, "etcd").includes(link)
      ? partsOn(host.name, ["etcd"]).filter(isDown)
      : [];
  const down = membersDown(cluster);
  return link === "etcd" && down.some(({ node }) => node === host.name) ? [] : down;
}

/** What a kubelet dials may also be a balancer, or on a host that was not read. */
export function lacksServer(cluster: ClusterState, host: Host, link: ChainLink): boolean {
  const { calls = [] } = valueIn(valueIn(cluster.observed.workloads?.traffic)?.nodes[host.name]) ?? {};
  const isTurnedAway = link === "kubelet" && calls.some(({ to, outcome }) => to === "endpoint" && outcome === "failed");
  return isTurnedAway || serversDown(cluster, host, link).length > 0;
}
