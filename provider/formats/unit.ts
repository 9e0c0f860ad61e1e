import { remembered } from "../collections.ts";
import type { Flags } from "./flags.ts";
import { trimBlanks, withoutMark } from "./text.ts";

function words(line: string): string[] {
  return (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

const assignments = remembered((content: string): [string, string][] => {
  const joined = withoutMark(content)
    .replace(/^[ \t]*[#;].*\r?\n/gm, "")
    .replace(/\\\r?\n/g, " ");
  return [...joined.matchAll(/^[ \t]*(\w+)[ \t]*=[ \t]*(.*)/gm)].map(([, key = "", value = ""]) => [
    key,
    trimBlanks(value),
  ]);
});

/** The command and environment that systemd would give a service, from its unit files and environment files. */
export function readUnit(
  unitFiles: readonly string[],
  environmentFiles: readonly string[],
): { command: string[]; environment: Flags; workingDirectory: string } {
  const settings = unitFiles.flatMap(assignments);
  const environment: Flags = Object.fromEntries([
    ...settings.filter(([key]) => key === "Environment").flatMap(([, value]) => words(value).flatMap(assignments)),
    ...environmentFiles.flatMap(assignments).map(([key, value]) => [key, words(value).join(" ")] as const),
  ]);
  const start = settings.findLast(([key]) => key === "ExecStart")?.[1] ?? "";
  const expanded = start.replace(/\$\{?(\w+)\}?/g, (_, name: string) => environment[name] ?? "");
  const workingDirectory = settings.findLast(([key]) => key === "WorkingDirectory")?.[1].replace(/^-/, "") || "/";
  return { command: words(expanded), environment, workingDirectory };
}
