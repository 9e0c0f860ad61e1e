import { saveFile } from "../clients/local-file.ts";
import { selectedStack } from "../clients/pulumi.ts";
import { REPORT_TITLE, writeReport } from "../report/report.ts";
import { findProject } from "../spec/project.ts";
import { checkOutput } from "./output.ts";
import { print } from "./print.ts";
import { readPlan } from "./read-plan.ts";

export async function report(stack: string | undefined, output: string | undefined): Promise<number> {
  if (output) checkOutput(output, REPORT_TITLE, "no report");
  const { spec, observed, plan, commands } = await readPlan(stack);
  const document = writeReport(stack ?? (await selectedStack(findProject())), spec, observed, plan, commands);
  if (output) saveFile(output, document);
  print(output ? `Wrote ${output}.` : document.trimEnd());
  return plan.refusals.length + plan.holds.length > 0 ? 1 : 0;
}
