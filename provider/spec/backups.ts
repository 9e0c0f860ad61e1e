// The settings that take backups and restore them.
import { unique } from "../collections.ts";
import type { Problem } from "../problem.ts";
import { readFields } from "./read-fields.ts";
import { backupsFields, restoreFields, restoreObjectsFields } from "./schema.ts";
import type { RestoreObjectsSpec, RestoreSpec, Spec } from "./spec.ts";

export function parseBackups(input: unknown, problems: Problem[]): { backups: Spec["backups"]; shipCommand?: string } {
  if (input === undefined) return { backups: undefined };
  if (input === false || input === "false") return { backups: false };
  const known = problems.length;
  const { every, keep, ship } = readFields(backupsFields, input, { prefix: "kubemend:backups." }, problems);
  const shipCommand = ship?.trim() ? ship.replaceAll("\r\n", "\n") : undefined;
  if (every && keep) return { backups: { minutes: every, keep, ships: Boolean(shipCommand) }, shipCommand };
  if (problems.length === known)
    problems.push({
      found: "kubemend:backups must say how often, and how many to keep.",
      remedy: "Write {every: 6h, keep: 8}, or false to remove the schedule.",
    });
  return { backups: undefined };
}

function oneSource(key: string, { file, host, run }: RestoreSpec, problems: Problem[]): RestoreSpec | undefined {
  if (Boolean(file) !== Boolean(run)) return { file, host, run };
  problems.push({
    found: `kubemend:${key} must name one snapshot.`,
    remedy: "Write {file: PATH}, {host: NODE, file: PATH} or {run: ID}.",
  });
  return undefined;
}

export function parseRestore(input: unknown, problems: Problem[]): RestoreSpec | undefined {
  if (input === undefined) return undefined;
  const fields = readFields(restoreFields, input, { prefix: "kubemend:restore.", shortFor: "file" }, problems);
  return oneSource("restore", fields, problems);
}

export function parseRestoreObjects(input: unknown, problems: Problem[]): RestoreObjectsSpec | undefined {
  if (input === undefined) return undefined;
  const known = problems.length;
  const fields = readFields(restoreObjectsFields, input, { prefix: "kubemend:restoreObjects." }, problems);
  if (problems.length > known) return undefined;
  const source = oneSource("restoreObjects", fields, problems);
  const [namespaces, objects] = [unique(fields.namespaces ?? []).sort(), unique(fields.objects ?? []).sort()];
  if (namespaces.length + objects.length > 0) return source && { source, namespaces, objects };
  problems.push({
    found: "kubemend:restoreObjects names nothing to restore.",
    remedy: "Give it namespaces: [NAME], or objects: [kind/namespace/name].",
  });
  return undefined;
}
