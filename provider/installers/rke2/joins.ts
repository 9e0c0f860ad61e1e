import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { type Step, step } from "../../operations/operation.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { runningAs, unitForRoles } from "./config.ts";
import { joinRke2 } from "./operations.ts";
import { serverOf, serverToJoin, successorOf } from "./registration.ts";
import { planSetup, sourceNodeFor } from "./setup.ts";

export function joins({ membershipPlan }: ClusterState, { node, host }: NodeWithHost): boolean {
  return membershipPlan.joining.includes(node) || (unitForRoles(node) === "rke2-agent" && !host.components.kubelet);
}

/** What a node's `server:` is once the joins are done. */
export function registrationOf(cluster: ClusterState, target: NodeWithHost): string {
  if (cluster.membershipPlan.newCluster?.node === target.node) return "";
  if (!joins(cluster, target)) return serverOf(cluster, target.host);
  const url = serverToJoin(cluster, target.host, sourceNodeFor(cluster, target.node));
  // Agents join after the servers, so they need not go through one that leaves.
  return (unitForRoles(target.node) === "rke2-agent" && successorOf(cluster, target, url)) || url;
}

/** A join and a reset each start all of RKE2, in a step of their own. */
export function startsComponents({ membershipPlan }: ClusterState, node: NodeSpec): boolean {
  return membershipPlan.joining.includes(node) || membershipPlan.newCluster?.node === node;
}

export function rke2Nodes(cluster: ClusterState): NodeWithHost[] {
  return reachable(cluster).filter(({ node }) => runsKubelet(node));
}

export function joinStep(cluster: ClusterState, { node, host }: NodeWithHost): Step {
  const target = { node, host: runningAs(host, unitForRoles(node)) };
  const server = registrationOf(cluster, target);
  return step(cluster, joinRke2, {
    node: node.name,
    unit: unitForRoles(node),
    server,
    setup: planSetup(cluster, target, server),
  });
}
