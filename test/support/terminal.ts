import { execFileSync } from "node:child_process";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Operator } from "./operator.ts";

const QUESTION = "Do you want to perform this update?";

/** Runs a command on a terminal. Once it has asked, `meanwhile` happens, and then the keys are typed. */
export async function answerOnTerminal(
  operator: Operator,
  command: string,
  question: RegExp,
  answer: string,
  meanwhile: () => Promise<unknown> = () => sleep(300),
) {
  const path = join(operator.folder, "keys");
  execFileSync("mkfifo", [path]);
  const keys = openSync(path, "r+");
  let answering: Promise<unknown> | undefined;
  const watch = (output: string, kill: () => void) => {
    if (answering || !question.test(stripVTControlCharacters(output))) return;
    answering = meanwhile().then(() => writeSync(keys, answer));
    answering.catch(kill);
  };
  try {
    const script = `exec env TERM=xterm script --quiet --return --command 'stty rows 100 cols 250; ${command}' /dev/null <keys`;
    const { code, output } = await operator.try.run(["sh", "-c", script], { watch });
    await answering;
    return { code, output: stripVTControlCharacters(output) };
  } finally {
    closeSync(keys);
    rmSync(path);
  }
}

/** Runs a plain `pulumi up` on a terminal. While it asks, `meanwhile` happens; then the answer is yes. */
export async function confirmUp(operator: Operator, meanwhile?: () => Promise<unknown>) {
  const { code, output } = await answerOnTerminal(operator, "pulumi up", new RegExp(QUESTION), "yes\r", meanwhile);
  const [preview, ...rest] = output.split(QUESTION);
  if (rest.length === 0) throw new Error(`up never asked:\n${preview}`);
  return { preview: { output: preview }, update: { code, output: rest.at(-1)! } };
}
