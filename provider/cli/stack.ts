import { readConfiguration, selectedStack } from "../clients/pulumi.ts";
import { describeRefusals, RepairError } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { withoutRestores } from "../spec/spec.ts";
import { checkStackFile } from "../spec/stack-file.ts";

export async function readSettings(project: string, stack: string | undefined): Promise<Record<string, unknown>> {
  checkStackFile(project, stack ?? (await selectedStack(project)));
  return readConfiguration(project, stack);
}

/** The project's folder and the stack's declaration, which must be free of mistakes. */
export async function readStack(stack: string | undefined): Promise<Declaration & { project: string }> {
  const project = findProject();
  const declaration = parseDeclaration(await readSettings(project, stack));
  if (declaration.problems.length > 0) throw new RepairError(describeRefusals(declaration.problems));
  return { ...declaration, spec: withoutRestores(declaration.spec), project };
}
