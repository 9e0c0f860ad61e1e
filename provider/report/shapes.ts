import { observedEndpoint } from "../analyze/addresses/endpoint.ts";
import { apiServerHealth, memberHealth, nodeHealth } from "../analyze/health.ts";
import { addsRole, removesRole } from "../analyze/nodes.ts";
import { sameItems } from "../collections.ts";
import { type Role, ROLES } from "../formats/roles.ts";
import { nodeObject, nodesOf, type ClusterState } from "../model/cluster-state.ts";
import type { Plan } from "../plan/result.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";

export interface Box {
  readonly name: string;
  readonly address: string;
  readonly roles: readonly Role[];
  /** What is wrong with it, or what becomes of it. */
  readonly note?: string;
  readonly tone?: "broken" | "changed";
}

/** The cluster at one time. */
export interface Shape {
  readonly endpoint?: string;
  readonly boxes: readonly Box[];
}

export function formerEndpoint({ spec, observed, recorded, endpoint }: ClusterState): string | undefined {
  return observedEndpoint(observed, recorded, spec.endpoint) ?? endpoint;
}

/** A blank host shows none of its roles, but the cluster remembers them. */
function hadRole(cluster: ClusterState, node: NodeSpec, role: Role): boolean {
  if (!node.roles.includes(role))
    return removesRole(cluster, node, role) && !(role === "worker" && removesRole(cluster, node, "control-plane"));
  if (!addsRole(cluster, node, role)) return true;
  const [object, recorded] = [nodeObject(cluster, node.name), cluster.recorded.nodes[node.name]];
  const isMember = nodesOf(cluster.membership.members).includes(node);
  if (recorded) return recorded.roles.includes(role);
  return object && role !== "etcd" ? role === "worker" || object.master : isMember;
}

function faultOf({ observed }: ClusterState, node: NodeSpec): string | undefined {
  const { name, roles } = node;
  const host = observed.hosts[name];
  if (!host) return "not reached";
  if (roles.length > 0 && Object.keys(host.components).length === 0) return "blank";
  if (roles.includes("etcd") && memberHealth(observed, name).state !== "healthy") return "etcd is down";
  if (roles.includes("control-plane") && apiServerHealth(observed, name).state !== "healthy")
    return "API server is down";
  return runsKubelet(node) && ["unhealthy", "absent"].includes(nodeHealth(observed, name).state)
    ? "not Ready"
    : undefined;
}

function boxBefore(cluster: ClusterState, plan: Plan, node: NodeSpec): Box[] {
  const { name } = node;
  const object = nodeObject(cluster, name);
  const roles = ROLES.filter((role) => hadRole(cluster, node, role));
  if (roles.length === 0 && (node.absent || node.roles.length > 0) && !object) return [];
  const known = cluster.recorded.nodes[name]?.address ?? object?.addresses[0];
  const address = plan.movedFrom[name] ?? (node.absent ? known : undefined) ?? node.address;
  const note = faultOf(cluster, { ...node, roles });
  return [{ name, address, roles, note, tone: note ? "broken" : undefined }];
}

function fateOf(cluster: ClusterState, node: NodeSpec, before?: Box): string | undefined {
  if (!(node.name in cluster.observed.hosts)) return "pending";
  if (!before) return "joins";
  if (before.roles.some((role) => addsRole(cluster, node, role))) return "rejoins";
  if (before.address !== node.address) return "moves";
  return sameItems(before.roles, node.roles) ? undefined : "changes roles";
}

/** The cluster as it was found, and as it is declared. */
export function shapesOf(cluster: ClusterState, plan: Plan): { before: Shape; after: Shape } {
  const { nodes } = cluster.spec;
  const before = nodes.flatMap((node) => boxBefore(cluster, plan, node));
  const after = nodes
    .filter(({ absent }) => !absent)
    .map((node): Box => {
      const { name, address, roles } = node;
      const note = fateOf(
        cluster,
        node,
        before.find((box) => box.name === name),
      );
      return { name, address, roles, note, tone: note ? (note === "pending" ? "broken" : "changed") : undefined };
    });
  return {
    before: { endpoint: formerEndpoint(cluster), boxes: before },
    after: { endpoint: plan.endpoint, boxes: after },
  };
}
