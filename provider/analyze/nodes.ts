import { hostOf } from "../formats/address.ts";
import type { Move, RoleHolder } from "../formats/ledger.ts";
import type { NodeChanges } from "../formats/node-changes.ts";
import { type Role, ROLES } from "../formats/roles.ts";
import { type ClusterBasis, type ClusterState, nodeObject, nodesOf } from "../model/cluster-state.ts";
import { type ComponentName, CONTROL_PLANE } from "../model/component.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import { openMoves } from "./addresses/moves.ts";

export function needsDrain(cluster: ClusterState, node: NodeSpec): boolean {
  const stopsWork = runsKubelet(node)
    ? removesRole(cluster, node, "worker")
    : node.absent || removesRole(cluster, node, "worker");
  const object = nodeObject(cluster, node.name);
  // While the API is down nobody knows; the step looks again.
  return stopsWork && (cluster.observed.api ? (object?.ready ?? false) : node.name in cluster.observed.hosts);
}

export function addsMasters(cluster: ClusterState): boolean {
  return cluster.spec.nodes.some((node) => addsRole(cluster, node, "control-plane") || addsRole(cluster, node, "etcd"));
}

export function lacksComponents(node: NodeSpec, observed: Observed): boolean {
  const host = observed.hosts[node.name];
  if (!host || node.absent) return false;
  return missingComponents(node, host).length > 0 || (node.roles.includes("etcd") && !host.etcdData);
}

/** The Kubernetes components that a node's roles call for and its host does not have. */
export function missingComponents(node: NodeSpec, host: Host): ComponentName[] {
  const needed: ComponentName[] = [
    ...(runsKubelet(node) ? (["kubelet"] as const) : []),
    ...(node.roles.includes("control-plane") ? CONTROL_PLANE : []),
  ];
  return needed.filter((name) => !host.components[name]);
}

export function addsRole(basis: ClusterBasis, node: NodeSpec, role: Role): boolean {
  const host = basis.observed.hosts[node.name];
  if (!host || !node.roles.includes(role)) return false;
  if (role === "etcd") return basis.membershipPlan.joining.includes(node);
  // A master that was given up comes back with all its files, but no balancer lists it any more.
  const rollbacks =
    basis.recorded.nodes[node.name]?.roles.includes(role) === false ||
    (basis.membership.splitBrain.includes(node) && !nodesOf(basis.membership.members).includes(node));
  if (role === "control-plane" && rollbacks) return true;
  return missingComponents(node, host).some((name) => (name === "kubelet") === (role === "worker"));
}

export function removesRole(basis: ClusterBasis, node: NodeSpec, role: Role): boolean {
  if (node.roles.includes(role)) return false;
  const host = basis.observed.hosts[node.name];
  const object = nodeObject(basis, node.name);
  const ours = node.absent || node.roles.length > 0 || object !== undefined;
  const wasRecorded = basis.recorded.nodes[node.name]?.roles.includes(role) ?? false;
  if (role === "etcd") return wasRecorded || nodesOf(basis.membership.members).includes(node);
  // Only etcd may remember a master that is gone. If it was none, no list of masters has its address.
  const isKnownOnlyToEtcd =
    node.absent &&
    !host &&
    !basis.observed.api &&
    !basis.recorded.nodes[node.name] &&
    nodesOf(basis.membership.members).includes(node);
  if (role === "control-plane")
    return wasRecorded || isKnownOnlyToEtcd || (ours && Boolean(object?.master || host?.components["kube-apiserver"]));
  return wasRecorded || (ours && !runsKubelet(node) && Boolean(object ?? host?.components.kubelet));
}

/** A master that becomes a worker has nothing to install, but the lists of workers do not have it yet. */
export function takesUpRole(basis: ClusterBasis, node: NodeSpec, role: Role): boolean {
  if (addsRole(basis, node, role)) return true;
  if (role !== "worker" || !node.roles.includes(role) || !(node.name in basis.observed.hosts)) return false;
  const before = basis.recorded.nodes[node.name];
  return before ? !before.roles.includes(role) : removesRole(basis, node, "control-plane");
}

function lastAddress(basis: ClusterBasis, node: NodeSpec): string {
  const member = basis.membership.members.find((one) => one.node === node);
  const remembered = basis.recorded.nodes[node.name]?.address ?? nodeObject(basis, node.name)?.addresses[0];
  return node.absent ? (remembered ?? (hostOf(member?.entry.peerUrls[0] ?? "") || node.address)) : node.address;
}

export function holders(
  basis: ClusterBasis,
  test: (basis: ClusterBasis, node: NodeSpec, role: Role) => boolean,
): RoleHolder[] {
  return basis.spec.nodes.flatMap((node) =>
    ROLES.filter((role) => test(basis, node, role)).map((role) => ({
      name: node.name,
      role,
      address: lastAddress(basis, node),
    })),
  );
}

/** Who came and went in these moves, as far as the stack still wants it so. */
export function nodeChangesOf(basis: ClusterBasis, moves: readonly Move[]): NodeChanges {
  const nodeList = holders(basis, (_, node, role) => node.roles.includes(role));
  const same = (left: RoleHolder, right: RoleHolder): boolean => left.name === right.name && left.role === right.role;
  const joined = moves.flatMap((move) => move.joined);
  return {
    nodeList,
    joined: nodeList.filter((holder) => joined.some((one) => same(one, holder))),
    left: moves.flatMap((move) => move.left).filter((one) => !nodeList.some((holder) => same(one, holder))),
  };
}

/** Who comes and goes in this run, or in one that it resumes. */
export function openNodeChanges(cluster: ClusterState): NodeChanges {
  return nodeChangesOf(cluster, openMoves(cluster.ledger));
}

export function joiningNodes(cluster: ClusterState): NodeSpec[] {
  return cluster.spec.nodes.filter((node) => node.roles.some((role) => addsRole(cluster, node, role)));
}

/** It was part of the cluster, and has nothing left of that. */
export function isBlank(cluster: ClusterBasis, node: NodeSpec): boolean {
  const { components } = cluster.observed.hosts[node.name] ?? {};
  // Without the API, only the ledger knows a worker.
  const hadRoles = !cluster.observed.api && (cluster.recorded.nodes[node.name]?.roles.length ?? 0) > 0;
  const isKnown =
    hadRoles || nodeObject(cluster, node.name) !== undefined || nodesOf(cluster.membership.members).includes(node);
  return components !== undefined && Object.keys(components).length === 0 && isKnown;
}

export function damageOn({ observed }: ClusterBasis, node: string): string | undefined {
  return observed.members[node]?.damaged ?? observed.hosts[node]?.dataFault;
}
