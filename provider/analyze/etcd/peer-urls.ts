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

/** What is on record for a member instead of its peer URL. One that has restarted may know it by another than the rest do. */
export function staleUrlsOf(cluster: ClusterState, { entry, node }: Member): string[] {
  const { hosts, members } = cluster.observed;
  const host = hosts[node?.name ?? ""];
  if (!host) return [];
  const url = peerUrlOf(cluster, host);
  const lists = cluster.membership.members.flatMap((other) =>
    other.state === "healthy" ? (members[other.node?.name ?? ""]?.members ?? []) : [],
  );
  const records = [entry, ...lists.filter(({ id }) => id === entry.id)];
  return unique(records.flatMap(({ peerUrls }) => (peerUrls.includes(url) ? [] : peerUrls)));
}

export function hasStaleUrl(cluster: ClusterState, member: Member): boolean {
  return staleUrlsOf(cluster, member).length > 0;
}
