import { observedEndpoint } from "../analyze/addresses/endpoint.ts";
import { apiServerHealth, memberHealth, nodeHealth } from "../analyze/health.ts";
import { gains, loses } from "../analyze/nodes.ts";
import { sameItems } from "../collections.ts";
import { type Role, ROLES } from "../formats/roles.ts";
import { nodeObject, nodesOf, type Situation } from "../model/cluster-state.ts";
import type { Plan } from "../plan/plan-type.ts";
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

export function formerEndpoint({ spec, facts, recorded, endpoint }: Situation): string | undefined {
  return observedEndpoint(facts, recorded, spec.endpoint) ?? endpoint;
}

/** A blank host shows none of its roles, but the cluster remembers them. */
function hadRole(situation: Situation, node: NodeSpec, role: Role): boolean {
  if (!node.roles.includes(role))
    return loses(situation, node, role) && !(role === "worker" && loses(situation, node, "control-plane"));
  if (!gains(situation, node, role)) return true;
  const [object, recorded] = [nodeObject(situation, node.name), situation.recorded.nodes[node.name]];
  const isMember = nodesOf(situation.membership.seats).includes(node);
  if (recorded) return recorded.roles.includes(role);
  return object && role !== "etcd" ? role === "worker" || object.master : isMember;
}

function faultOf({ facts }: Situation, node: NodeSpec): string | undefined {
  const { name, roles } = node;
  const host = facts.hosts[name];
  if (!host) return "not reached";
  if (roles.length > 0 && Object.keys(host.components).length === 0) return "blank";
  if (roles.includes("etcd") && memberHealth(facts, name).state !== "healthy") return "etcd is down";
  if (roles.includes("control-plane") && apiServerHealth(facts, name).state !== "healthy") return "API server is down";
  return runsKubelet(node) && ["unhealthy", "absent"].includes(nodeHealth(facts, name).state) ? "not Ready" : undefined;
}

function boxBefore(situation: Situation, plan: Plan, node: NodeSpec): Box[] {
  const { name } = node;
  const object = nodeObject(situation, name);
  const roles = ROLES.filter((role) => hadRole(situation, node, role));
  if (roles.length === 0 && (node.absent || node.roles.length > 0) && !object) return [];
  const known = situation.recorded.nodes[name]?.address ?? object?.addresses[0];
  const address = plan.movedFrom[name] ?? (node.absent ? known : undefined) ?? node.address;
  const note = faultOf(situation, { ...node, roles });
  return [{ name, address, roles, note, tone: note ? "broken" : undefined }];
}

function fateOf(situation: Situation, node: NodeSpec, before?: Box): string | undefined {
  if (!(node.name in situation.facts.hosts)) return "pending";
  if (!before) return "joins";
  if (before.roles.some((role) => gains(situation, node, role))) return "rejoins";
  if (before.address !== node.address) return "moves";
  return sameItems(before.roles, node.roles) ? undefined : "changes roles";
}

/** The cluster as it was found, and as it is declared. */
export function shapesOf(situation: Situation, plan: Plan): { before: Shape; after: Shape } {
  const { nodes } = situation.spec;
  const before = nodes.flatMap((node) => boxBefore(situation, plan, node));
  const after = nodes
    .filter(({ absent }) => !absent)
    .map((node): Box => {
      const { name, address, roles } = node;
      const note = fateOf(
        situation,
        node,
        before.find((box) => box.name === name),
      );
      return { name, address, roles, note, tone: note ? (note === "pending" ? "broken" : "changed") : undefined };
    });
  return {
    before: { endpoint: formerEndpoint(situation), boxes: before },
    after: { endpoint: plan.endpoint, boxes: after },
  };
}
