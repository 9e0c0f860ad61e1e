import { createInterface } from "node:readline/promises";
import { RepairError } from "../problem.ts";

/** `instead` says what to do where there is no terminal. */
export async function confirm(question: string, instead: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new RepairError(`there is no terminal to ask on. ${instead}`);
  const prompt = createInterface(process.stdin, process.stderr);
  const answer = await prompt.question(`${question} [y/N] `).finally(() => prompt.close());
  return /^y(es)?$/i.test(answer.trim());
}
