import { naming, pulumi, selectedStack } from "../clients/pulumi.ts";
import { describeRefusals, RepairError } from "../problem.ts";
import { type Declaration, parseDeclaration, settingsFromConfig } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { checkStackFile } from "../spec/stack-file.ts";

/** The `kubemend:` settings as the program would get them, secrets included. */
export async function readSettings(project: string, stack: string | undefined): Promise<Record<string, unknown>> {
  checkStackFile(project, stack ?? (await selectedStack(project)));
  const output = await pulumi(project, ["config", "--json", "--show-secrets", ...naming(stack)]);
  const config = JSON.parse(output) as Record<string, { value?: string }>;
  return settingsFromConfig(Object.fromEntries(Object.entries(config).map(([key, { value = "" }]) => [key, value])));
}

/** The project's folder and the stack's declaration, which must be free of mistakes. Only `up` restores. */
export async function readStack(stack: string | undefined): Promise<Declaration & { project: string }> {
  const project = findProject();
  const declaration = parseDeclaration(await readSettings(project, stack));
  if (declaration.problems.length > 0) throw new RepairError(describeRefusals(declaration.problems));
  return { ...declaration, spec: { ...declaration.spec, restore: undefined }, project };
}
