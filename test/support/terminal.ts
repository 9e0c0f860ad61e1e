import { execFileSync } from "node:child_process";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Operator } from "./operator.ts";

const QUESTION = "Do you want to perform this update?";
const ON_A_TERMINAL = `TERM=xterm script --quiet --return --command 'stty rows 100 cols 250; pulumi up' /dev/null <keys`;

/** Runs a plain `pulumi up` on a terminal. While it asks, `meanwhile` happens; then the answer is yes. */
export async function confirmUp(operator: Operator, meanwhile: () => Promise<unknown> = async () => {}) {
  const path = join(operator.folder, "keys");
  execFileSync("mkfifo", [path]);
  const keys = openSync(path, "r+");
  let answering: Promise<unknown> | undefined;
  const watch = (output: string, kill: () => void) => {
    if (answering || !output.includes(QUESTION)) return;
    answering = meanwhile().then(() => writeSync(keys, "yes\r"));
    answering.catch(kill);
  };
  try {
    const { code, output } = await operator.try.run(["sh", "-c", `exec env ${ON_A_TERMINAL}`], { watch });
    await answering;
    const [preview, ...rest] = stripVTControlCharacters(output).split(QUESTION);
    if (rest.length === 0) throw new Error(`up never asked:\n${preview}`);
    return { preview: { output: preview }, update: { code, output: rest.at(-1)! } };
  } finally {
    closeSync(keys);
    rmSync(path);
  }
}
