import { unique } from "../collections.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Spec } from "../spec/spec.ts";
import { STANDING_RULE } from "./approval.ts";
import type { Plan } from "./step.ts";

export function describeFindings({ findings, refusals, stages }: Plan): string {
  if (findings.length > 0) return ["What is wrong:", ...findings.map((finding) => `- ${finding}`)].join("\n");
  if (refusals.length > 0) return "";
  return stages.length > 0 ? "The cluster is healthy." : "The cluster is healthy, and as declared.";
}

export function describeSteps({ stages }: Plan, resource: ResourceId): string[] {
  return stages.flatMap((stage, index) =>
    stage
      .flatMap(({ lines }) => lines.filter((line) => line.resource === resource))
      .map(({ text }) => (text.startsWith(" ") ? `   ${text}` : `${index + 1}. ${text}`)),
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
  const acting = plan.stages.flat().flatMap(({ lines }) => lines.map(({ resource }) => resource));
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
