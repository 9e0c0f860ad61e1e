import { describeProblem, type Problem } from "../problem.ts";
import { printable } from "../report/printable.ts";

/** Much of what the commands say comes from the hosts, so nothing is printed as it is. */
export function print(text: string): void {
  console.log(printable(text));
}

export function warn(problems: readonly Problem[]): void {
  for (const problem of problems) print(`warning: ${describeProblem(problem)}`);
}
