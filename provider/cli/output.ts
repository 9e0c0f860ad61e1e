import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { RepairError } from "../problem.ts";

/** Only an earlier file of the same kind, which begins with `start`, may be written over. */
export function checkOutput(path: string, start: string, otherwise: string): void {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory() || !statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
    throw new RepairError(`${path} cannot be written. Give a file in a folder that exists.`);
  if (found?.isFile() && found.size > 0 && !readFileSync(path, "utf8").startsWith(start))
    throw new RepairError(`${path} exists already, and is ${otherwise}. Choose another name.`);
}
