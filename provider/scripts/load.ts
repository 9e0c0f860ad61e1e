import { readFileSync } from "node:fs";
import { quote, type Script, sh } from "../formats/shell.ts";

const sources = new Map<string, string>();

/** A script from this folder. It finds its inputs in these variables, and `words` in "$@". */
export function shellFile(
  name: string,
  variables: Readonly<Record<string, string | number>> = {},
  words?: readonly string[],
): Script {
  const source = sources.get(name) ?? readFileSync(new URL(name, import.meta.url), "utf8");
  sources.set(name, source);
  const settings = Object.entries(variables).map(([variable, value]) => `${variable}=${quote(String(value))}`);
  return { source: [...settings, ...(words ? [sh`set -- ${words}`.source] : []), source].join("\n") };
}
