import { unacceptedLoss } from "../../analyze/consent.ts";
import { needsDrain } from "../../analyze/nodes.ts";
import { nodeObject, type Situation } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

export function budgetRefusals(situation: Situation): Problem[] {
  const draining = situation.spec.nodes.filter((node) => needsDrain(situation, node) && !node.ignoreDisruptionBudgets);
  return (situation.facts.api?.exhaustedBudgets ?? []).flatMap((budget) =>
    draining
      .filter(({ name }) => budget.nodes.includes(name))
      .map(({ name }) => ({
        node: name,
        found: `the PodDisruptionBudget ${budget.name} allows no eviction of its pods.`,
        remedy: "Make room in the budget, or set `ignoreDisruptionBudgets: true` on the node.",
      })),
  );
}

export function podLossRefusals(situation: Situation): Problem[] {
  const { spec, facts } = situation;
  const draining = spec.nodes.filter((node) => needsDrain(situation, node)).map(({ name }) => name);
  const pods = (facts.api?.podsAtRisk ?? []).filter(({ node }) => draining.includes(node));
  return unacceptedLoss(spec, pods);
}

export function unreachableLeavers({ spec, facts }: Situation): Problem[] {
  return spec.nodes
    .filter((node) => node.absent && nodeObject({ facts }, node.name)?.ready && !(node.name in facts.hosts))
    .map(({ name }) => ({
      node: name,
      found: "its Node is Ready, but the host cannot be reached, so its kubelet cannot be stopped.",
      remedy: "If the machine is on, turn it off, or it will register again when its kubelet restarts.",
    }));
}
