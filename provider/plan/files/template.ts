import { hostOf, isHostAddress, joinHostPort, withHost } from "../../formats/address.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { type ComponentName, type HostFacts } from "../../survey/facts.ts";
import { fileWithFlag } from "../situation/evidence.ts";
import { mapOf, movesFor } from "../situation/pending.ts";
import { type Situation } from "../situation/situation.ts";
import type { Template } from "../step.ts";

/** A new node is a healthy sibling, re-addressed. */
export interface Cloning {
  readonly situation: Situation;
  readonly node: NodeSpec;
  readonly host: HostFacts;
  readonly template: HostFacts;
  /** The template's node, at the address that its files have once they have followed every move. */
  readonly sibling: NodeSpec;
}

/**
 * The best host to copy a component from: one that works, if any does, and last one in a backup.
 * Never a mere worker, since what a worker holds must not reach other hosts.
 */
export function cloningFor(situation: Situation, node: NodeSpec, name: ComponentName): Cloning | undefined {
  const { spec, facts, membership } = situation;
  const host = facts.hosts[node.name];
  const works = ({ name: sibling }: HostFacts): boolean =>
    name === "etcd" ? Boolean(facts.members[sibling]?.serving) : facts.apiServers.includes(sibling);
  const rank = (one: HostFacts): number =>
    Number(membership.outcasts.some((outcast) => outcast.name === one.name)) * 4 +
    Number(!works(one)) * 2 +
    Number(spec.nodes.some((sibling) => sibling.name === one.name && sibling.absent));
  const isTrusted = (one: HostFacts): boolean =>
    spec.nodes.some(
      ({ name, roles }) => name === one.name && (roles.includes("etcd") || roles.includes("control-plane")),
    ) ||
    membership.seats.some((seat) => seat.node?.name === one.name) ||
    Boolean(situation.recorded.nodes[one.name]?.roles.includes("control-plane"));
  const siblings = Object.values(facts.hosts).filter((one) => one !== host && isTrusted(one));
  const template = [
    ...siblings.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name)),
    ...(facts.snapshot?.hosts ?? []),
  ].find(({ components }) => components[name] && (name !== "kubelet" || components["kube-apiserver"]));
  if (!host || !template) return undefined;
  const [flagOwner, flag] = template.components["kube-apiserver"]
    ? (["kube-apiserver", "advertise-address"] as const)
    : (["etcd", "initial-advertise-peer-urls"] as const);
  const { flags = {} } = template.components[flagOwner] ?? {};
  const configured =
    [flag, "bind-address"].map((one) => hostOf(withBrackets(flags[one] ?? ""))).find(isHostAddress) ?? "";
  const map = mapOf(
    movesFor(
      situation.ledger,
      template,
      fileWithFlag(template, flagOwner, flag) ?? template.components[flagOwner]?.definition[0] ?? "",
    ),
  );
  const declared = spec.nodes.find((one) => one.name === template.name);
  const address = map[configured] ?? (configured || (declared?.address ?? ""));
  return { situation, node, host, template, sibling: { ...(declared ?? node), name: template.name, address } };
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
