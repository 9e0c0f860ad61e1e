import { unique } from "../collections.ts";
import { outlineFaults } from "../diagnose/finding.ts";
import type { Outlook } from "../diagnose/risks.ts";
import type { ResourceId } from "../model/resources.ts";
import { ownersOf } from "../operations/operation.ts";
import { describeProblem, type Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import { STANDING_RULE } from "./approval.ts";
import { healthOf, type Plan } from "./result.ts";

export function describeFindings(plan: Plan): string {
  const faults = outlineFaults(plan.findings);
  if (faults.length > 0) return ["What is wrong:", ...faults].join("\n");
  if (plan.refusals.length > 0) return "";
  if (healthOf(plan) === "unknown") return "No fault was found, but a check could not be made.";
  return plan.stages.length > 0 ? "The cluster is healthy." : "The cluster is healthy, and as declared.";
}

export function listed(heading: string, problems: readonly Problem[]): string {
  return problems.length > 0 ? [heading, ...problems.map((one) => `- ${describeProblem(one)}`)].join("\n") : "";
}

export function describeOutlook({ risks, unchecked }: Outlook): string {
  return [listed("Risks:", risks), listed("Not checked:", unchecked)].filter(Boolean).join("\n\n");
}

export function describeSteps({ stages }: Plan, resource: ResourceId): string[] {
  return stages.flatMap((stage, index) =>
    stage
      .flatMap(({ sections }) => sections.filter(({ owner }) => owner === resource))
      .flatMap(({ text, details }) => [`${index + 1}. ${text}`, ...details.map((detail) => `     ${detail}`)]),
  );
}

function introduction(plan: Plan, spec: Spec, resource: ResourceId): string[] {
  if (resource === "RepairPlan") return [`0. ${STANDING_RULE}`];
  const node = spec.nodes.find(({ name }) => resource === `NodeAddress/${name}` && name in plan.movedFrom);
  return node ? [`address: ${plan.movedFrom[node.name]} => ${node.address}`] : [];
}

/** Every resource that has something to do, with its steps. */
export function describePlan(plan: Plan, spec: Spec): string {
  if (plan.stages.length === 0) return "";
  const moved = Object.keys(plan.movedFrom).map((name): ResourceId => `NodeAddress/${name}`);
  const acting = plan.stages.flat().flatMap(ownersOf);
  const resources = unique<ResourceId>([
    "RepairPlan",
    ...moved,
    ...acting.filter((one) => one !== "ClusterHealth"),
    "ClusterHealth",
  ]);
  const sections = resources.flatMap((resource) => [
    `${resource.replace("/", " ")}${plan.replaced.includes(resource) ? " (removed and rejoined)" : ""}`,
    ...[...introduction(plan, spec, resource), ...describeSteps(plan, resource)].map((line) => `  ${line}`),
  ]);
  return ["The steps, in the order of their numbers; equal numbers run together:", ...sections].join("\n");
}
