import { exportState } from "../clients/pulumi.ts";
import { makePlan } from "../engine.ts";
import type { Observed } from "../model/observed.ts";
import type { Plan } from "../plan/result.ts";
import { locateAndInspect } from "../pulumi/last-addresses.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { readSettings } from "./stack.ts";

export interface Reading extends Pick<Declaration, "spec"> {
  readonly observed: Observed;
  readonly plan: Plan;
}

/** The plan that a preview would show. Mistakes in the stack file are among its refusals. */
export async function readPlan(stack: string | undefined): Promise<Reading & Pick<Declaration, "commands">> {
  const project = findProject();
  const declaration = parseDeclaration(await readSettings(project, stack));
  const { spec, observed } = await locateAndInspect(declaration, project, () => exportState(project, stack));
  return { spec, observed, commands: declaration.commands, plan: makePlan(spec, observed, declaration.problems) };
}
