import { createRequire } from "node:module";
import { join } from "node:path";
import { RepairError } from "../problem.ts";

/** Loads a package, or one `file` of it, that only `purpose` needs. Those who do without need not install it. */
export function loadOptional(name: string, purpose: string, file = "index.js"): unknown {
  // From the project, since a linked kubemend sees only its own checkout's packages.
  const require = createRequire(join(process.cwd(), "package.json"));
  try {
    require.resolve(name);
  } catch {
    throw new RepairError(`${purpose} needs the package ${name}, which is not installed. See docs/library.md.`);
  }
  return require(`${name}/${file}`);
}
