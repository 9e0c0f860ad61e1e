import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { saveFile } from "../clients/local-file.ts";
import { selectedStack } from "../clients/pulumi.ts";
import { RepairError } from "../problem.ts";
import { REPORT_TITLE, writeReport } from "../report/report.ts";
import { findProject } from "../spec/project.ts";
import { print } from "./print.ts";
import { readPlan } from "./read-plan.ts";

function checkOutput(path: string): void {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory() || !statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
    throw new RepairError(`${path} cannot be written. Give a file in a folder that exists.`);
  if (found?.isFile() && found.size > 0 && !readFileSync(path, "utf8").startsWith(REPORT_TITLE))
    throw new RepairError(`${path} exists already, and is no report. Choose another name.`);
}

export async function report(stack: string | undefined, output: string | undefined): Promise<number> {
  if (output) checkOutput(output);
  const { spec, observed, plan, commands } = await readPlan(stack);
  const document = writeReport(stack ?? (await selectedStack(findProject())), spec, observed, plan, commands);
  if (output) saveFile(output, document);
  print(output ? `Wrote ${output}.` : document.trimEnd());
  return plan.refusals.length + plan.holds.length > 0 ? 1 : 0;
}
