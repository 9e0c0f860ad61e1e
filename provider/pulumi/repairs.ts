import { unique } from "../collections.ts";
import { faultsAmong } from "../diagnose/finding.ts";
import type { ResourceId } from "../model/resources.ts";
import { linesOfPlan } from "../plan/print.ts";
import type { Plan } from "../plan/result.ts";
import type { Spec } from "../spec/spec.ts";
import type { Repair } from "./outputs.ts";

/** The input `repair` of each resource that has something to do. The first and the last have one in every run. */
export function repairsOf(plan: Plan, spec: Spec, id: string): Partial<Record<ResourceId, Repair>> {
  if (!id) return {};
  const lines = linesOfPlan(plan);
  const faults = faultsAmong(plan.findings).filter(({ explainedBy }) => !explainedBy);
  const overall = unique(
    faults.length > 0 ? faults.map(({ reason }) => reason) : lines.flatMap(({ reasons }) => reasons),
  );
  // A plan without a finding waits for a host.
  const reason = overall.join(", ") || "OnHold";
  const absent = new Set(spec.nodes.filter((node) => node.absent).map(({ name }) => `NodeAddress/${name}`));
  const own = [...Map.groupBy(lines, ({ owner }) => owner)].map(([owner, steps]): [ResourceId, Repair] => [
    owner,
    {
      reason: (owner.includes("/") && unique(steps.flatMap(({ reasons }) => reasons)).join(", ")) || reason,
      action: plan.replaced.includes(owner) ? "rejoin" : absent.has(owner) ? "leave" : "update",
      steps: steps.map(({ number, text }) => `${number}. ${text}`),
      id,
    },
  ]);
  const bare = (action: Repair["action"]): Repair => ({ reason, action, id });
  return {
    ...Object.fromEntries(plan.replaced.map((owner) => [owner, bare("rejoin")])),
    ...{ RepairPlan: bare("update"), ClusterHealth: bare("update") },
    ...Object.fromEntries(own),
  };
}
