// What there is to tell of a node's etcd member and control plane.
import { hostOf, parseAddress, withHost } from "../formats/address.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { type ComponentName, CONTROL_PLANE } from "../model/component.ts";
import { hasAddress, type Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { dayOf } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { mapOf, openMoves } from "./addresses/moves.ts";
import { peerUrlOf } from "./etcd/peer-urls.ts";
import { apiServerHealth, type Health, memberHealth } from "./health.ts";

export interface MemberFacts {
  readonly memberId?: string;
  readonly clusterId?: string;
  readonly peerUrl?: string;
  readonly version?: string;
  readonly certificatesExpire?: string;
  readonly status: Health["state"];
}

export interface MasterFacts extends Pick<MemberFacts, "version" | "certificatesExpire" | "status"> {
  readonly advertiseAddress?: string;
}

/** What the functions here need to have been observed. */
export type Seen = Pick<Observed, "hosts" | "members" | "apiServers" | "unknownApiServers">;

function firstExpiry(host: Host | undefined, components: readonly ComponentName[]): string | undefined {
  const read = components.flatMap((name) => host?.components[name]?.files ?? []);
  const ends = (host?.certificates ?? []).filter(({ path }) => read.includes(path)).map(({ notAfter }) => notAfter);
  return ends.length > 0 ? dayOf(Math.min(...ends)) : undefined;
}

export function memberFacts(seen: Seen, node: string): MemberFacts {
  const [host, member] = [seen.hosts[node], seen.members[node]];
  const { memberId, clusterId } = member?.status ?? host?.etcdData ?? {};
  return {
    memberId,
    clusterId,
    peerUrl: member?.members?.find(({ id }) => id === memberId)?.peerUrls[0],
    version: member?.status?.version,
    certificatesExpire: firstExpiry(host, ["etcd"]),
    status: memberHealth(seen, node).state,
  };
}

export function masterFacts(seen: Seen, node: string): MasterFacts {
  const host = seen.hosts[node];
  const server = host?.components["kube-apiserver"];
  return {
    advertiseAddress: server?.flags["advertise-address"],
    version: server && (/:(v\d[^@:]*)(@|$)/.exec(server.image ?? "")?.[1] ?? host.kubeletVersion),
    certificatesExpire: firstExpiry(host, CONTROL_PLANE),
    status: host && !server ? "absent" : apiServerHealth(seen, node).state,
  };
}

/** Where the others are to reach a node's member once the plan is done. */
export function plannedPeerUrl(cluster: ClusterState, node: NodeSpec): string {
  const host = cluster.observed.hosts[node.name];
  const configured = host?.components.etcd && peerUrlOf(cluster, host);
  const { members } = cluster.membership;
  const own = members.find((member) => member.node?.name === node.name)?.entry.peerUrls[0];
  const isKept = own && (!host || !parseAddress(hostOf(own)));
  return (
    configured ||
    (isKept ? own : withHost(own ?? members[0]?.entry.peerUrls[0] ?? "https://localhost:2380", node.address))
  );
}

/** One that is not the declared address stays, if the host has it too or is behind it. */
export function plannedAdvertiseAddress(cluster: ClusterState, { name, address }: NodeSpec): string {
  const host = cluster.observed.hosts[name];
  const now = host?.components["kube-apiserver"]?.flags["advertise-address"] ?? address;
  const stays = hasAddress(host, now)
    ? !(now in mapOf(openMoves(cluster.ledger)))
    : cluster.addresses.advertised[name]?.includes(now);
  return stays ? now : address;
}
