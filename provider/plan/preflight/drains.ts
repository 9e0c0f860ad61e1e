import { unacceptedLoss } from "../../analyze/consent.ts";
import { needsDrain } from "../../analyze/nodes.ts";
import { nodeObject, type ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

export function budgetRefusals(cluster: ClusterState): Problem[] {
  const draining = cluster.spec.nodes.filter((node) => needsDrain(cluster, node) && !node.ignoreDisruptionBudgets);
  return (cluster.observed.api?.exhaustedBudgets ?? []).flatMap((budget) =>
    draining
      .filter(({ name }) => budget.nodes.includes(name))
      .map(({ name }) => ({
        node: name,
        found: `the PodDisruptionBudget ${budget.name} allows no eviction of its pods.`,
        remedy: "Make room in the budget, or set `ignoreDisruptionBudgets: true` on the node.",
      })),
  );
}

export function podLossRefusals(cluster: ClusterState): Problem[] {
  const { spec, observed } = cluster;
  const draining = spec.nodes.filter((node) => needsDrain(cluster, node)).map(({ name }) => name);
  const pods = (observed.api?.podsAtRisk ?? []).filter(({ node }) => draining.includes(node));
  return unacceptedLoss(spec, pods);
}

export function unreachableLeavers({ spec, observed }: ClusterState): Problem[] {
  return spec.nodes
    .filter((node) => node.absent && nodeObject({ observed }, node.name)?.ready && !(node.name in observed.hosts))
    .map(({ name }) => ({
      node: name,
      found: "its Node is Ready, but the host cannot be reached, so its kubelet cannot be stopped.",
      remedy: "If the machine is on, turn it off, or it will register again when its kubelet restarts.",
    }));
}
