import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { RepairError } from "../problem.ts";

/** The folder of Pulumi.yaml. Programs and handlers run in the folder of `main`, which may lie below it. */
export function findProject(folder: string = process.cwd()): string {
  if (existsSync(join(folder, "Pulumi.yaml"))) return folder;
  if (dirname(folder) === folder)
    throw new RepairError("No Pulumi.yaml here or above. Change to your project's folder.");
  return findProject(dirname(folder));
}
