import { outlineFaults } from "../diagnose/finding.ts";
import type { Outlook } from "../diagnose/risks.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Section } from "../operations/operation.ts";
import { describeProblem, type Problem, someOf } from "../problem.ts";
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

/** What one step does to one resource. */
export interface PlanLine extends Section {
  readonly number: number;
  readonly reasons: readonly string[];
}

/** A step cites symptoms too. They are printed only if it has no other reason. */
export function linesOfPlan({ stages, findings }: Plan): PlanLine[] {
  const causes = new Set(
    findings.flatMap(({ reason, kind, explainedBy, isUnconfirmed }) =>
      kind === "symptom" || explainedBy || isUnconfirmed ? [] : reason,
    ),
  );
  return stages.flatMap((stage, index) =>
    stage.flatMap(({ sections, reasons: all }) => {
      const reasons = all.some((reason) => causes.has(reason)) ? all.filter((reason) => causes.has(reason)) : all;
      return sections.map((section) => ({ ...section, number: index + 1, reasons }));
    }),
  );
}

export const nameOf = (resource: ResourceId): string => resource.replace("/", " ");

/** The steps in the order in which they run, each with its resource and its causes. */
export function describePlan(plan: Plan, spec: Spec): string {
  if (plan.stages.length === 0) return "";
  const width = String(plan.stages.length).length + 2;
  const numbered = (number: number, text: string): string => `${String(number).padStart(width)}. ${text}`;
  const steps = linesOfPlan(plan).flatMap(({ number, owner, text, details, reasons }) => [
    numbered(number, `${nameOf(owner)}: ${text}${reasons.length > 0 ? ` [${reasons.join(", ")}]` : ""}`),
    ...details.map((detail) => `${" ".repeat(width + 4)}${detail}`),
  ]);
  const moves = spec.nodes
    .filter(({ name }) => name in plan.movedFrom)
    .map(({ name, address }) => `${name}'s address: ${plan.movedFrom[name]} => ${address}`);
  const replaced = `Replaced: ${someOf(plan.replaced.map(nameOf))}. These steps do that; Pulumi's own delete only forgets the old record.`;
  return [
    ...moves,
    "The steps, in the order in which they run; equal numbers run together:",
    numbered(0, `RepairPlan: ${STANDING_RULE}`),
    ...steps,
    ...(plan.replaced.length > 0 ? [replaced] : []),
  ].join("\n");
}
