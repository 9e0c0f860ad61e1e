import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { BUILT } from "./paths.ts";

export const say = (text: string) => void process.stderr.write(`lab: ${text}\n`);

/** The text of one of the lab's modules, as an input of what it builds. */
export const source = (file: string) => readFileSync(join(import.meta.dirname, file), "utf8");

/** Returns a folder that `build` has filled, now or in an earlier run with the same inputs. Needs the lab's lock. */
export async function cached(name: string, inputs: unknown[], build: (folder: string) => Promise<unknown>) {
  const hash = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12);
  const folder = join(BUILT, `${name}-${hash}`);
  const stamp = join(folder, ".complete");
  if (existsSync(stamp)) return folder;

  const started = Date.now();
  say(`building ${basename(folder)}, once`);
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  await build(folder);
  await writeFile(stamp, "");
  say(`built ${name} in ${Math.round((Date.now() - started) / 1000)} s`);
  return folder;
}
