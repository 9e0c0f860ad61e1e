import { unique } from "../../collections.ts";
import { hostOf, mapAddresses, withHost } from "../../formats/address.ts";
import type { Member, ClusterState } from "../../model/cluster-state.ts";
import { fileWithFlag, type Host } from "../../model/host.ts";
import { mapFor } from "../files/context.ts";

const PEER_URL = "initial-advertise-peer-urls";

/** The peer URL that a member's configuration has once it has followed every move. */
export function peerUrlOf(cluster: ClusterState, host: Host): string {
  const { spec, addresses, membership } = cluster;
  const { definition, flags } = host.components.etcd ?? {};
  const declared = spec.nodes.find(({ name }) => name === host.name)?.address;
  // A member that gets its manifest back gets it for where its host is now.
  const stored = membership.members.find(({ node }) => node?.name === host.name)?.entry.peerUrls[0];
  if (!definition && stored && declared) return withHost(stored, declared);
  // Settings that are made afresh at every start follow the host, not the moves.
  if (definition?.length === 0 && declared) return withHost(flags?.[PEER_URL] ?? "", declared);
  const map = mapFor({ cluster, host, path: fileWithFlag(host, "etcd", PEER_URL) ?? "" });
  const url = mapAddresses(flags?.[PEER_URL]?.split(",")[0] ?? "", map);
  // etcd reads this flag at its first start alone, so an outside address that the member list lacks was never in use.
  const isListed = membership.members.some(({ entry }) => entry.peerUrls.includes(url));
  return declared && !isListed && addresses.advertised[host.name]?.includes(hostOf(url))
    ? withHost(url, declared)
    : url;
}

/** A member's peer URLs by each member's list. One that has restarted may know it by others than the rest do. */
function urlsOnRecord({ membership, observed }: ClusterState, { entry }: Member): (readonly string[])[] {
  const lists = membership.members.flatMap(({ state, node }) =>
    state === "healthy" ? (observed.members[node?.name ?? ""]?.members ?? []) : [],
  );
  return [entry, ...lists.filter(({ id }) => id === entry.id)].map(({ peerUrls }) => peerUrls);
}

export function isUrlDisputed(cluster: ClusterState, member: Member): boolean {
  return unique(urlsOnRecord(cluster, member).map((urls) => urls.join())).length > 1;
}

/** What is on record for a member instead of its peer URL. */
export function staleUrlsOf(cluster: ClusterState, member: Member): string[] {
  const host = cluster.observed.hosts[member.node?.name ?? ""];
  if (!host) return [];
  const url = peerUrlOf(cluster, host);
  return unique(urlsOnRecord(cluster, member).flatMap((urls) => (urls.includes(url) ? [] : urls)));
}

export function hasStaleUrl(cluster: ClusterState, member: Member): boolean {
  return staleUrlsOf(cluster, member).length > 0;
}
