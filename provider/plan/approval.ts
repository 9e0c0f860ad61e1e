import { createHash } from "node:crypto";
import { lacksComponents } from "../analyze/nodes.ts";
import { unique, uniqueBy } from "../collections.ts";
import { CONTROLLERS } from "../model/component.ts";
import type { Facts } from "../model/observed.ts";
import { describeProblem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import { idOf, type Permission, permissionsOf, restartOn, setUpOf } from "./permissions.ts";
import type { Plan } from "./step.ts";

/** Step 0 of every plan. */
export const STANDING_RULE =
  "lock the cluster and read it again; halt if it then needs anything that is not shown here";

const SEEN_BY_API = ["kubelet", ...CONTROLLERS] as const;
const NAMED = 12;

/** Only the API tells whether these work, and it may be back by the time that the cluster is locked. */
export function ruleWithoutApi(plan: Plan, facts: Facts): string | undefined {
  if (facts.api || plan.stages.length === 0) return undefined;
  return "If the API is back by step 0, the kubelets, schedulers and controller managers that it shows as down restart too.";
}

/** What printing a plan allows: its steps, and the rules that are printed with them. */
export function grantOf(plan: Plan, spec: Spec, facts: Facts): Permission[] {
  if (plan.stages.length === 0) return [];
  const restarts = Object.values(ruleWithoutApi(plan, facts) ? facts.hosts : {}).flatMap(({ name, components }) =>
    SEEN_BY_API.filter((component) => components[component]).map((component) => restartOn(name, component)),
  );
  // A host that joins is given what it lacks, and its `before` command changes what that is.
  const prepared = spec.nodes
    .filter((node) => node.awaitsCommand && lacksComponents(node, facts))
    .map(({ name }): Permission => ({ text: `set up ${name}`, under: setUpOf(name), isRule: true }));
  // Sorted, since a saved plan of Pulumi's compares this list.
  const all = uniqueBy([...permissionsOf(plan), ...restarts, ...prepared], idOf);
  return all.sort((left, right) => (idOf(left) < idOf(right) ? -1 : 1));
}

export function beyond(granted: readonly Permission[], needed: readonly Permission[]): Permission[] {
  const ids = new Set(granted.map(idOf));
  const rules = new Set(granted.flatMap(({ under, isRule }) => (isRule && under) || []));
  return needed.filter((one) => !ids.has(idOf(one)) && !rules.has(one.under ?? ""));
}

/** What removes something comes first, since a long list is cut short. */
export function listPermissions(permissions: readonly Permission[]): string {
  const weightiest = permissions.toSorted((left, right) => Number(right.removes ?? 0) - Number(left.removes ?? 0));
  const texts = unique(weightiest.map(({ text }) => text));
  return texts.slice(0, NAMED).join("; ") + (texts.length > NAMED ? `; and ${texts.length - NAMED} more` : "");
}

export function describeUnprinted(unprinted: readonly Permission[]): string {
  return describeProblem({
    found: `The cluster has changed since the plan was printed; it would now also take: ${listPermissions(unprinted)}.`,
    remedy: "Nothing was changed. Run `pulumi up` again.",
  });
}

/**
 * Names one run of one plan, so a saved plan of Pulumi's fits only these very steps.
 * With the hosts' last runs in it, the same repair made a second time gets another id.
 */
export function digestOf(plan: Plan, lastRuns: readonly string[]): string {
  // A move that waits for the next boot has no steps, not even the proof, and bad health must still show.
  if (plan.stages.length + plan.holds.length + plan.findings.length === 0) return "";
  const printed = plan.stages.map((stage) =>
    stage.flatMap(({ lines }) => lines.map((line) => `${line.resource} ${line.text}`)).sort(),
  );
  const essence = JSON.stringify([permissionsOf(plan).map(idOf).sort(), printed, lastRuns.toSorted()]);
  return createHash("sha256").update(essence).digest("hex").slice(0, 10);
}
