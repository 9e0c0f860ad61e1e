import { readFileSync } from "node:fs";
import { remembered } from "../collections.ts";
import { quote, type Script, sh } from "../formats/shell.ts";

const sourceOf = remembered((name: string): string => readFileSync(new URL(name, import.meta.url), "utf8"));

/** A script from this folder. It finds its inputs in these variables, and `words` in "$@". */
export function shellFile(
  name: string,
  variables: Readonly<Record<string, string | number>> = {},
  words?: readonly string[],
): Script {
  const settings = Object.entries(variables).map(([variable, value]) => `${variable}=${quote(String(value))}`);
  return { source: [...settings, ...(words ? [sh`set -- ${words}`.source] : []), sourceOf(name)].join("\n") };
}
