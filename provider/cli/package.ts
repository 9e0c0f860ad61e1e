import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";

/** The folder of the kubemend that is running. */
export const PACKAGE = join(import.meta.dirname, "../..");

export const VERSION = (createRequire(import.meta.url)("../../package.json") as { version: string }).version;

const SCHEMA = "stacks/kubemend.schema.json";

/** The folder of a package as a project's program would load it. */
export function installedIn(project: string, name = "kubemend"): string | undefined {
  const folders = createRequire(join(project, "package.json")).resolve.paths(name) ?? [];
  return project === PACKAGE && name === "kubemend"
    ? project
    : folders.map((folder) => join(folder, name)).find(existsSync);
}

/** The way from a folder to the stack files' JSON Schema. It holds for everyone who checks the project out. */
export function schemaFrom(folder: string, project: string): string {
  const path = relative(folder, join(installedIn(project) ?? join(project, "node_modules/kubemend"), SCHEMA));
  return path.startsWith(".") ? path : `./${path}`;
}
