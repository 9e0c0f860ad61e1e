import { present, unique } from "../collections.ts";
import { hostOf, isHostAddress, joinHostPort, withHost } from "../formats/address.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { ComponentName } from "../model/component.ts";
import type { Template } from "../model/edits.ts";
import { fileWithFlag, type HostFacts } from "../model/host.ts";
import { isCore, type NodeSpec } from "../spec/spec.ts";
import { type Disagreement, disagreementsAmong } from "./disagreements.ts";
import { mapFor } from "./files/context.ts";

/** A new node is a healthy sibling, re-addressed. */
export interface Cloning {
  readonly situation: Situation;
  readonly node: NodeSpec;
  readonly host: HostFacts;
  readonly template: HostFacts;
  /** The template's node, at the address that its files have once they have followed every move. */
  readonly sibling: NodeSpec;
}

/** The hosts that may be copied from. Never a mere worker, since what a worker holds must not reach other hosts. */
export function siblingsIn({ spec, facts, membership, recorded }: Situation): HostFacts[] {
  const names = [
    ...spec.nodes.filter(isCore).map(({ name }) => name),
    ...present(membership.seats.map(({ node }) => node?.name)),
    ...Object.keys(recorded.nodes).filter((name) => recorded.nodes[name]?.roles.includes("control-plane")),
  ];
  return present(unique(names).map((name) => facts.hosts[name])).sort((a, b) => a.name.localeCompare(b.name));
}

// Every step of every newcomer asks, and parsing the keys each time would be most of a plan's time.
const compared = new WeakMap<object, Disagreement[]>();

/** A backup has no say against the hosts as they are. Its own hosts are compared where one of them is `template`. */
export function disagreementsIn(situation: Situation, template?: HostFacts): Disagreement[] {
  const saved = situation.facts.snapshot?.hosts ?? [];
  const key = template && saved.includes(template) ? saved : situation;
  const found = compared.get(key) ?? disagreementsAmong(key === saved ? saved : siblingsIn(situation));
  compared.set(key, found);
  return found;
}

const ADDRESS_FLAGS = [
  ["kube-apiserver", "advertise-address"],
  ["kube-apiserver", "bind-address"],
  ["etcd", "initial-advertise-peer-urls"],
] as const;

function configuredAddresses(situation: Situation, host: HostFacts): string[] {
  return ADDRESS_FLAGS.flatMap(([name, flag]) => {
    const address = hostOf(withBrackets(host.components[name]?.flags[flag] ?? ""));
    const path = fileWithFlag(host, name, flag) ?? host.components[name]?.definition[0] ?? "";
    return isHostAddress(address) ? (mapFor({ situation, host, path })[address] ?? address) : [];
  });
}

/**
 * The addresses that stand for a sibling in its files once they have followed every move, its main one first.
 * Behind NAT it has a second. One that other siblings give out too, as a virtual address, is not its own.
 */
export function addressesOf(situation: Situation, host: HostFacts): string[] {
  const isLive = host === situation.facts.hosts[host.name];
  const others = (isLive ? siblingsIn(situation) : (situation.facts.snapshot?.hosts ?? [])).filter(
    (one) => one !== host,
  );
  const declared = situation.spec.nodes.find(({ name }) => name === host.name)?.address ?? "";
  const shared = others.flatMap((one) => configuredAddresses(situation, one));
  const inFront = isLive ? (situation.addresses.advertised[host.name] ?? []) : [];
  const own = [...configuredAddresses(situation, host), ...inFront].filter(
    (one) => one === declared || !shared.includes(one),
  );
  return unique(own.length === 0 || own.includes(declared) ? [declared, ...own] : own);
}

/** The best host to copy a component from: one that is like the others and works, if any does, and last one in a backup. */
export function cloningFor(situation: Situation, node: NodeSpec, name: ComponentName): Cloning | undefined {
  const { spec, facts, membership } = situation;
  const host = facts.hosts[node.name];
  const declared = ({ name: sibling }: HostFacts): NodeSpec | undefined =>
    spec.nodes.find((one) => one.name === sibling);
  const works = ({ name: sibling }: HostFacts): boolean =>
    name === "etcd" ? Boolean(facts.members[sibling]?.serving) : facts.apiServers.includes(sibling);
  const isOdd = (one: HostFacts): boolean =>
    disagreementsIn(situation, one).some(({ odd, majority }) => majority.length > 0 && odd.includes(one.name));
  const rank = (one: HostFacts): number =>
    Number(isOdd(one)) * 8 +
    Number(membership.outcasts.some((outcast) => outcast.name === one.name)) * 4 +
    Number(!works(one)) * 2 +
    Number(!declared(one)?.roles.includes(name === "etcd" ? name : "control-plane"));
  const template = [
    ...siblingsIn(situation)
      .filter((one) => one !== host)
      .sort((a, b) => rank(a) - rank(b)),
    ...(facts.snapshot?.hosts ?? []).toSorted((a, b) => Number(isOdd(a)) - Number(isOdd(b))),
  ].find(({ components }) => components[name] && (name !== "kubelet" || components["kube-apiserver"]));
  if (!host || !template) return undefined;
  const [address = ""] = addressesOf(situation, template);
  return {
    situation,
    node,
    host,
    template,
    sibling: { ...(declared(template) ?? node), name: template.name, address },
  };
}

export function templateOf({ situation, template }: Cloning): Template {
  return { name: template.name, saved: template !== situation.facts.hosts[template.name] };
}

function withBrackets(urlOrAddress: string): string {
  return urlOrAddress.includes("//") || urlOrAddress === "" ? urlOrAddress : joinHostPort(urlOrAddress, 1);
}

/** A rejoining member keeps its name. A new one is named as its sibling is. */
export function memberIdentity({ situation, node, template }: Cloning): { name: string; peerUrl: string } {
  const { flags = {} } = template.components.etcd ?? {};
  const former = situation.membership.seats.find((seat) => seat.node === node)?.member.name;
  const pattern = flags.name ?? "";
  const byAddress = pattern.replace(/\d+(\.\d+){3}$/, node.address);
  const byName = pattern.includes(template.name) ? pattern.replace(template.name, () => node.name) : node.name;
  const derived = /-\d+(\.\d+){3}$/.test(pattern) ? byAddress : byName;
  return { name: former || derived, peerUrl: withHost(flags["initial-advertise-peer-urls"] ?? "", node.address) };
}
