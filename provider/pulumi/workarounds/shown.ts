// `pulumi up` runs the program once for its preview and again for the update, and passes nothing between the two.
// So the first leaves a file for the second, named after the `pulumi` process that they share.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { dirname, join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { Permission } from "../../operations/permission.ts";
import { findEngine, type Process } from "./pulumi-process.ts";

/** What a preview allowed or, if it could not plan, the nodes whose inputs it did not know. */
export type Shown = { readonly granted: readonly Permission[] } | { readonly unknown: readonly string[] };

const WEEK = 7 * 24 * 3600 * 1000;

function runningUp(): Process | undefined {
  const engine = findEngine();
  return engine?.words.some((word) => word === "up" || word === "update") ? engine : undefined;
}

/** `-f` is the short form, and may be joined to other flags that take no value. */
function skipsPreview({ words }: Process): boolean {
  const isFlag = (word: string): boolean => /^(--skip-preview|-[yjrdeQ]*f[a-zA-Z]*)(=true)?$/.test(word);
  return words.some(isFlag) || /^(1|true)$/i.test(process.env.PULUMI_OPTION_SKIP_PREVIEW ?? "");
}

/** Not in a temporary folder, where other users could put one. Machines may share a home. */
function fileFor({ pid, since }: Process, cluster: string): string {
  const key = JSON.stringify([hostname(), pid, since, pulumi.getProject(), pulumi.getStack(), cluster]);
  const home = process.env.PULUMI_HOME || join(homedir(), ".pulumi");
  return join(home, "kubemend-previews", createHash("sha256").update(key).digest("hex"));
}

/** A preview that was declined leaves its file, which no other process has a use for. */
function prune(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changed = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - changed > WEEK) rmSync(path, { force: true });
  }
}

export function noteShown(cluster: string, shown: Shown): void {
  const engine = runningUp();
  if (!engine) return;
  const file = fileFor(engine, cluster);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  prune(dirname(file));
  writeFileSync(file, JSON.stringify(shown), { mode: 0o600 });
}

/** What the preview of this update showed. Undefined if the update has none. */
export function takeShown(cluster: string, nodes: readonly string[]): Shown | undefined {
  const engine = runningUp();
  if (!engine) return undefined;
  const file = fileFor(engine, cluster);
  // The preview never got to a cluster that is declared inside the `apply` of an unknown value.
  if (!existsSync(file)) return skipsPreview(engine) ? undefined : { unknown: nodes };
  const shown = JSON.parse(readFileSync(file, "utf8")) as Shown;
  rmSync(file);
  return shown;
}
