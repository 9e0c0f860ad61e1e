import { present, unique } from "../collections.ts";
import { hostOf, isHostAddress, joinHostPort, withHost } from "../formats/address.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { ComponentName } from "../model/component.ts";
import type { SourceNode } from "../model/edits.ts";
import { fileWithFlag, hasEtcdPod, type Host } from "../model/host.ts";
import { isControlPlaneOrEtcd, type NodeSpec } from "../spec/spec.ts";
import { type Disagreement, disagreementsAmong } from "./disagreements.ts";
import { mapFor } from "./files/context.ts";
import { lostFiles } from "./host/needed-files.ts";

/** A new node is a healthy sibling, re-addressed. */
export interface Cloning {
  readonly cluster: ClusterState;
  readonly node: NodeSpec;
  readonly host: Host;
  readonly sourceNode: Host;
  /** The template's node, at the address that its files have once they have followed every move. */
  readonly sibling: NodeSpec;
}

/** The hosts that may be copied from. Never a mere worker, since what a worker holds must not reach other hosts. */
export function siblingsIn({ spec, observed, membership, recorded }: ClusterState): Host[] {
  const names = [
    ...spec.nodes.filter(isControlPlaneOrEtcd).map(({ name }) => name),
    ...present(membership.members.map(({ node }) => node?.name)),
    ...Object.keys(recorded.nodes).filter((name) => recorded.nodes[name]?.roles.includes("control-plane")),
  ];
  return present(unique(names).map((name) => observed.hosts[name])).sort((a, b) => a.name.localeCompare(b.name));
}

// Every step of every newcomer asks, and parsing the keys each time would be most of a plan's time.
const compared = new WeakMap<object, Disagreement[]>();

/** A backup has no say against the hosts as they are. Its own hosts are compared where one of them is `sourceNode`. */
export function disagreementsIn(cluster: ClusterState, sourceNode?: Host): Disagreement[] {
  const saved = cluster.observed.snapshot?.hosts ?? [];
  const key = sourceNode && saved.includes(sourceNode) ? saved : cluster;
  const found = compared.get(key) ?? disagreementsAmong(key === saved ? saved : siblingsIn(cluster));
  compared.set(key, found);
  return found;
}

const ADDRESS_FLAGS = [
  ["kube-apiserver", "advertise-address"],
  ["kube-apiserver", "bind-address"],
  ["etcd", "initial-advertise-peer-urls"],
] as const;

function configuredAddresses(cluster: ClusterState, host: Host): string[] {
  return ADDRESS_FLAGS.flatMap(([name, flag]) => {
    const address = hostOf(withBrackets(host.components[name]?.flags[flag] ?? ""));
    const path = fileWithFlag(host, name, flag) ?? host.components[name]?.definition[0] ?? "";
    return isHostAddress(address) ? (mapFor({ cluster, host, path })[address] ?? address) : [];
  });
}

/**
 * The addresses that stand for a sibling in its files once they have followed every move, its main one first.
 * Behind NAT it has a second. One that other siblings give out too, as a virtual address, is not its own.
 */
export function addressesOf(cluster: ClusterState, host: Host): string[] {
  const isLive = host === cluster.observed.hosts[host.name];
  const others = (isLive ? siblingsIn(cluster) : (cluster.observed.snapshot?.hosts ?? [])).filter(
    (one) => one !== host,
  );
  const declared = cluster.spec.nodes.find(({ name }) => name === host.name)?.address ?? "";
  const shared = others.flatMap((one) => configuredAddresses(cluster, one));
  const inFront = isLive ? (cluster.addresses.advertised[host.name] ?? []) : [];
  const own = [...configuredAddresses(cluster, host), ...inFront].filter(
    (one) => one === declared || !shared.includes(one),
  );
  return unique(own.length === 0 || own.includes(declared) ? [declared, ...own] : own);
}

/** The best host to copy a component from: one that is like the others and works, if any does, and last one in a backup. */
export function cloningFor(cluster: ClusterState, node: NodeSpec, name: ComponentName): Cloning | undefined {
  const { spec, observed, membership } = cluster;
  const host = observed.hosts[node.name];
  const declared = ({ name: sibling }: Host): NodeSpec | undefined => spec.nodes.find((one) => one.name === sibling);
  const works = ({ name: sibling }: Host): boolean =>
    name === "etcd" ? Boolean(observed.members[sibling]?.serving) : observed.apiServers.includes(sibling);
  const isOdd = (one: Host): boolean =>
    disagreementsIn(cluster, one).some(({ odd, majority }) => majority.length > 0 && odd.includes(one.name));
  const rank = (one: Host): number =>
    Number(isOdd(one) || one.putBack !== undefined || lostFiles(one).length > 0) * 8 +
    Number(membership.staleMembers.some((staleMember) => staleMember.name === one.name)) * 4 +
    Number(!works(one)) * 2 +
    Number(!declared(one)?.roles.includes(name === "etcd" ? name : "control-plane"));
  const sourceNode = [
    ...siblingsIn(cluster)
      .filter((one) => one !== host)
      .sort((a, b) => rank(a) - rank(b)),
    ...(observed.snapshot?.hosts ?? []).toSorted((a, b) => Number(isOdd(a)) - Number(isOdd(b))),
  ].find(({ components }) => components[name] && (name !== "kubelet" || components["kube-apiserver"]));
  if (!host || !sourceNode) return undefined;
  const [address = ""] = addressesOf(cluster, sourceNode);
  return {
    cluster,
    node,
    host,
    sourceNode,
    sibling: { ...(declared(sourceNode) ?? node), name: sourceNode.name, address },
  };
}

export function sourceNodeOf({ cluster, sourceNode }: Cloning): SourceNode {
  return { name: sourceNode.name, saved: sourceNode !== cluster.observed.hosts[sourceNode.name] };
}

function withBrackets(urlOrAddress: string): string {
  return urlOrAddress.includes("//") || urlOrAddress === "" ? urlOrAddress : joinHostPort(urlOrAddress, 1);
}

/** The lowest numbers that no member has go to the new ones, in the order in which they join. */
function numberedName({ membership, membershipPlan }: ClusterState, node: NodeSpec, prefix: string): string {
  const taken = membership.members.map(({ entry }) => entry.name);
  const newcomers = unique([...present([membershipPlan.newCluster?.node]), ...membershipPlan.joining]).filter(
    (one) => !membership.members.some((member) => member.node === one && member.entry.name),
  );
  const free = [...taken, ...newcomers, node]
    .map((_, index) => `${prefix}${index + 1}`)
    .filter((name) => !taken.includes(name));
  return free[Math.max(0, newcomers.indexOf(node))] ?? node.name;
}

/** A rejoining member keeps its name. A new one is named as its sibling is. */
export function memberIdentity({ cluster, node, sourceNode }: Cloning): { name: string; peerUrl: string } {
  const { flags = {} } = sourceNode.components.etcd ?? {};
  const former = cluster.membership.members.find((member) => member.node === node)?.entry.name;
  const pattern = flags.name ?? "";
  const byAddress = pattern.replace(/\d+(\.\d+){3}$/, node.address);
  const byName = pattern.includes(sourceNode.name) ? pattern.replace(sourceNode.name, () => node.name) : node.name;
  const { memberPrefix } = cluster.distro;
  const numbered = memberPrefix && !hasEtcdPod(sourceNode) && numberedName(cluster, node, memberPrefix);
  const derived = numbered || (/-\d+(\.\d+){3}$/.test(pattern) ? byAddress : byName);
  return { name: former || derived, peerUrl: withHost(flags["initial-advertise-peer-urls"] ?? "", node.address) };
}
