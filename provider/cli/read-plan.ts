import { makePlan } from "../plan/plan.ts";
import type { Plan } from "../plan/step.ts";
import { parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { isCore, type Spec } from "../spec/spec.ts";
import type { Facts } from "../survey/facts.ts";
import { inspect } from "../survey/inspect.ts";
import { exportState, readSettings } from "./stack.ts";

export interface Reading {
  readonly spec: Spec;
  readonly facts: Facts;
  readonly plan: Plan;
}

/** When every master's address was edited ahead of its move, only Pulumi's state knows where they are. */
async function asLastSeen(project: string, stack: string | undefined, spec: Spec): Promise<Spec | undefined> {
  // Loaded late, because it brings Pulumi's SDK along.
  const { lastAddresses } = await import("../resources/last-addresses.ts");
  const last = lastAddresses(JSON.parse(await exportState(project, stack)) as object, spec);
  const nodes = spec.nodes.map((node) => ({ ...node, previousAddress: last[node.name] ?? node.previousAddress }));
  return Object.keys(last).length > 0 ? { ...spec, nodes } : undefined;
}

/** The plan that a preview would show. Mistakes in the stack file are among its refusals. */
export async function readPlan(stack: string | undefined): Promise<Reading> {
  const project = findProject();
  const { credentials, problems, spec: declared } = parseDeclaration(await readSettings(project, stack));
  const read = async (spec: Spec): Promise<Reading> => {
    const facts = await inspect({ spec, credentials }, project, (found) => found);
    return { spec, facts, plan: makePlan(spec, facts, problems) };
  };
  const first = await read(declared);
  if (declared.nodes.some((node) => isCore(node) && node.name in first.facts.hosts)) return first;
  // State may be lost without harm: the refusal then asks for previousAddress.
  const earlier = await asLastSeen(project, stack, declared).catch(() => undefined);
  return earlier ? read(earlier) : first;
}
