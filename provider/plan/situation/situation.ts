import { present } from "../../collections.ts";
import type { Distro } from "../../distros/distro.ts";
import { distroOf } from "../../distros/index.ts";
import { hostOf } from "../../formats/address.ts";
import { emptyLedger, type Ledger, type Move, type RoleHolder } from "../../formats/ledger.ts";
import type { Turnover } from "../../formats/roster.ts";
import type { Problem } from "../../problem.ts";
import { type NodeSpec, type Role, ROLES, runsKubelet, type Spec } from "../../spec/spec.ts";
import { type ComponentName, CONTROL_PLANE, type Facts, type HostFacts, type NodeFacts } from "../../survey/facts.ts";
import { newestLedger } from "../../survey/ledger.ts";
import { withoutWorkers } from "../../survey/workers.ts";
import { type Addresses, deriveAddresses } from "./address-map.ts";
import { heirToEndpoint, planEndpoint } from "./endpoint.ts";
import { checkIdentities } from "./identity.ts";
import { assessMembership, type Membership } from "./membership.ts";
import { openMoves } from "./pending.ts";
import { chooseCourse, type Course, nodesOf } from "./recovery.ts";

/** The facts, understood: who is who, what has moved, who comes and who goes. */
export interface Situation {
  readonly spec: Spec;
  readonly facts: Facts;
  readonly distro: Distro;
  /** As found on the hosts. */
  readonly recorded: Ledger;
  /** With this run's move, if there is one. */
  readonly ledger: Ledger;
  readonly membership: Membership;
  readonly course: Course;
  readonly believed: Addresses["believed"];
  readonly addresses: Addresses;
  readonly endpoint?: string;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

type Basis = Pick<Situation, "spec" | "facts" | "recorded" | "membership" | "course">;

export function nodeObject({ facts }: Pick<Basis, "facts">, name: string): NodeFacts | undefined {
  return facts.api?.nodes.find((node) => node.name === name);
}

export interface Site {
  readonly node: NodeSpec;
  readonly host: HostFacts;
}

/** The declared nodes that can be worked on, with their facts. */
export function reachable({ spec, facts }: Pick<Basis, "spec" | "facts">): Site[] {
  return spec.nodes.flatMap((node) => {
    const host = facts.hosts[node.name];
    return host && !node.absent ? [{ node, host }] : [];
  });
}

/** The Kubernetes components that a node's roles call for and its host does not have. */
export function missingComponents(node: NodeSpec, host: HostFacts): ComponentName[] {
  const needed: ComponentName[] = [
    ...(runsKubelet(node) ? (["kubelet"] as const) : []),
    ...(node.roles.includes("control-plane") ? CONTROL_PLANE : []),
  ];
  return needed.filter((name) => !host.components[name]);
}

export function gains(basis: Basis, node: NodeSpec, role: Role): boolean {
  const host = basis.facts.hosts[node.name];
  if (!host || !node.roles.includes(role)) return false;
  if (role === "etcd") return basis.course.joining.includes(node);
  // A master that was given up comes back with all its files, but no balancer lists it any more.
  const returns =
    basis.recorded.nodes[node.name]?.roles.includes(role) === false ||
    (basis.membership.splinters.includes(node) && !nodesOf(basis.membership.seats).includes(node));
  if (role === "control-plane" && returns) return true;
  return missingComponents(node, host).some((name) => (name === "kubelet") === (role === "worker"));
}

export function loses(basis: Basis, node: NodeSpec, role: Role): boolean {
  if (node.roles.includes(role)) return false;
  const host = basis.facts.hosts[node.name];
  const object = nodeObject(basis, node.name);
  const ours = node.absent || node.roles.length > 0 || object !== undefined;
  const wasRecorded = basis.recorded.nodes[node.name]?.roles.includes(role) ?? false;
  if (role === "etcd") return wasRecorded || nodesOf(basis.membership.seats).includes(node);
  if (role === "control-plane")
    return wasRecorded || (ours && Boolean(object?.master || host?.components["kube-apiserver"]));
  return wasRecorded || (ours && !runsKubelet(node) && Boolean(object ?? host?.components.kubelet));
}

/** A master that becomes a worker has nothing to install, but the lists of workers do not have it yet. */
function takesUp(basis: Basis, node: NodeSpec, role: Role): boolean {
  if (gains(basis, node, role)) return true;
  if (role !== "worker" || !node.roles.includes(role) || !(node.name in basis.facts.hosts)) return false;
  const before = basis.recorded.nodes[node.name];
  return before ? !before.roles.includes(role) : loses(basis, node, "control-plane");
}

function lastAddress(basis: Basis, node: NodeSpec): string {
  const seat = basis.membership.seats.find((one) => one.node === node);
  const remembered = basis.recorded.nodes[node.name]?.address ?? nodeObject(basis, node.name)?.addresses[0];
  return node.absent ? (remembered ?? (hostOf(seat?.member.peerUrls[0] ?? "") || node.address)) : node.address;
}

function holders(basis: Basis, test: (basis: Basis, node: NodeSpec, role: Role) => boolean): RoleHolder[] {
  return basis.spec.nodes.flatMap((node) =>
    ROLES.filter((role) => test(basis, node, role)).map((role) => ({
      name: node.name,
      role,
      address: lastAddress(basis, node),
    })),
  );
}

/** Who came and went in these moves, as far as the stack still wants it so. */
export function turnoverOf(basis: Basis, moves: readonly Move[]): Turnover {
  const roster = holders(basis, (_, node, role) => node.roles.includes(role));
  const same = (left: RoleHolder, right: RoleHolder): boolean => left.name === right.name && left.role === right.role;
  const joined = moves.flatMap((move) => move.joined);
  return {
    roster,
    joined: roster.filter((holder) => joined.some((one) => same(one, holder))),
    left: moves.flatMap((move) => move.left).filter((one) => !roster.some((holder) => same(one, holder))),
  };
}

/** Who comes and goes in this run, or in one that it resumes. */
export function openTurnover(situation: Situation): Turnover {
  return turnoverOf(situation, openMoves(situation.ledger));
}

/** The ledger with a new move, unless the unfinished ones cover everything. */
function withMove(basis: Basis, change: Pick<Move, "map" | "endpoint">): Ledger {
  const { recorded, spec, facts } = basis;
  const open = openMoves(recorded);
  const isNew =
    (known: readonly RoleHolder[]) =>
    (one: RoleHolder): boolean =>
      !known.some(({ name, role }) => name === one.name && role === one.role);
  const joined = holders(basis, takesUp).filter(isNew(open.flatMap((move) => move.joined)));
  const left = holders(basis, loses).filter(isNew(open.flatMap((move) => move.left)));
  if (Object.keys(change.map).length + joined.length + left.length === 0 && !change.endpoint) return recorded;
  const waiting = spec.nodes.filter(({ absent, name }) => !absent || name in facts.hosts).map(({ name }) => name);
  // Numbered by the clock, so that marks left on files and objects cannot outrank a new move even if the ledger was lost.
  const id = Math.max((recorded.moves.at(-1)?.id ?? 0) + 1, Math.floor(facts.now / 1000));
  return { ...recorded, moves: [...recorded.moves, { id, ...change, joined, left, waiting, finished: false }] };
}

export function understand(spec: Spec, surveyed: Facts): Situation {
  const { facts, refusals } = checkIdentities(spec, surveyed);
  const members = present(spec.nodes.map(({ name, roles }) => (roles.length > 0 ? facts.hosts[name] : undefined)));
  const known = [...members, ...(facts.snapshot?.hosts ?? [])];
  const recorded =
    newestLedger(spec, facts.hosts) ??
    facts.snapshot?.hosts.find((host) => host.ledger)?.ledger ??
    emptyLedger(known.find((host) => host.cluster)?.cluster ?? "");
  const membership = assessMembership(spec, facts, recorded);
  const course = chooseCourse(spec, facts, recorded, membership);
  const addresses = deriveAddresses(spec, facts, recorded, membership.seats);
  const distro = distroOf(known);
  const reliable = { ...facts, hosts: withoutWorkers(spec, facts.hosts, recorded) };
  const wanted = { ...spec, endpoint: spec.endpoint ?? heirToEndpoint(spec, reliable, recorded, distro) };
  const { endpoint, map, change, refusals: endpointRefusals } = planEndpoint(wanted, reliable, recorded, addresses);
  const basis = { spec, facts, recorded, membership, course };
  // Until it is clear who is who, what follows from it would only mislead.
  const decided = membership.refusals.length > 0 ? membership.refusals : course.refusals;
  return {
    ...basis,
    endpoint,
    distro,
    ledger: withMove(basis, { map, ...(change && { endpoint: change }) }),
    believed: addresses.believed,
    addresses,
    warnings: addresses.warnings,
    refusals: [...refusals, ...decided, ...addresses.refusals, ...endpointRefusals],
  };
}
