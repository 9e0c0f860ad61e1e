import { describeProblem, type Problem } from "../problem.ts";
import { printable } from "../report/printable.ts";

/** Much of what the commands say comes from the hosts, so nothing is printed as it is. */
export function print(text: string): void {
  console.log(printable(text));
}

export function warn(problems: readonly Problem[]): void {
  for (const problem of problems) print(`warning: ${describeProblem(problem)}`);
}

/** For what is no part of a command's result, which a script may be reading. */
export function aside(text: string): void {
  console.error(printable(text));
}

/** One line that the next replaces, and that "" clears. Only a terminal gets it. */
export function showProgress(text: string): void {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  stderr.cursorTo(0);
  stderr.clearLine(0);
  if (text) stderr.write(`${printable(text)} …`.slice(0, (stderr.columns || 80) - 1));
}
