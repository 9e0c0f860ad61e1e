import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { RepairError } from "../problem.ts";

export const PROJECT_ENDINGS = ["yaml", "yml", "json"];

export function projectFileIn(folder: string): string | undefined {
  return PROJECT_ENDINGS.map((ending) => join(folder, `Pulumi.${ending}`)).find(existsSync);
}

/** The folder of Pulumi.yaml. Programs and handlers run in the folder of `main`, which may lie below it. */
export function projectAround(folder: string): string | undefined {
  if (projectFileIn(folder)) return folder;
  return dirname(folder) === folder ? undefined : projectAround(dirname(folder));
}

export function findProject(folder: string = process.cwd()): string {
  const project = projectAround(folder);
  if (!project) throw new RepairError("No Pulumi.yaml here or above. Change to your project's folder.");
  return project;
}
