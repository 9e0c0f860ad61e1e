import { hostOf } from "../formats/address.ts";
import type { Move, RoleHolder } from "../formats/ledger.ts";
import { type Role, ROLES } from "../formats/roles.ts";
import type { Turnover } from "../formats/roster.ts";
import { type Basis, nodeObject, nodesOf, type Situation } from "../model/cluster-state.ts";
import { type ComponentName, CONTROL_PLANE } from "../model/component.ts";
import type { HostFacts } from "../model/host.ts";
import type { Facts } from "../model/observed.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import { openMoves } from "./addresses/moves.ts";

export function needsDrain(situation: Situation, node: NodeSpec): boolean {
  const stopsWork = runsKubelet(node)
    ? loses(situation, node, "worker")
    : node.absent || loses(situation, node, "worker");
  const object = nodeObject(situation, node.name);
  // While the API is down nobody knows; the step looks again.
  return stopsWork && (situation.facts.api ? (object?.ready ?? false) : node.name in situation.facts.hosts);
}

export function addsMasters(situation: Situation): boolean {
  return situation.spec.nodes.some((node) => gains(situation, node, "control-plane") || gains(situation, node, "etcd"));
}

export function lacksComponents(node: NodeSpec, facts: Facts): boolean {
  const host = facts.hosts[node.name];
  if (!host || node.absent) return false;
  return missingComponents(node, host).length > 0 || (node.roles.includes("etcd") && !host.etcdData);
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
export function takesUp(basis: Basis, node: NodeSpec, role: Role): boolean {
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

export function holders(basis: Basis, test: (basis: Basis, node: NodeSpec, role: Role) => boolean): RoleHolder[] {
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

export function joiningNodes(situation: Situation): NodeSpec[] {
  return situation.spec.nodes.filter((node) => node.roles.some((role) => gains(situation, node, role)));
}

/** It was part of the cluster, and has nothing left of that. */
export function isBlank(cluster: Basis, node: NodeSpec): boolean {
  const { components } = cluster.facts.hosts[node.name] ?? {};
  const isKnown = nodeObject(cluster, node.name) !== undefined || nodesOf(cluster.membership.seats).includes(node);
  return components !== undefined && Object.keys(components).length === 0 && isKnown;
}

export function damageOn({ facts }: Basis, node: string): string | undefined {
  return facts.members[node]?.damaged ?? facts.hosts[node]?.dataFault;
}
