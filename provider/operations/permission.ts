import { createHash } from "node:crypto";
import type { Change } from "../formats/change.ts";
import type { Copy, FileEdit } from "../model/edits.ts";

/** One thing that a step does, which has to have been printed. */
export interface Permission {
  /** A hash of what is done. Two permissions are the same if this is, however they are worded. */
  readonly id: string;
  readonly text: string;
  /** It takes something away: a member, data, a file, a pod, an object, a label. */
  readonly removes?: true;
  /** The id of the rule that would cover it. A rule is printed where a list cannot be. */
  readonly rule?: string;
}

/** Hosts answer in any order, so the order of keys and items does not count. */
function canonical(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "";
  const entries = Object.entries(value).filter(([, part]) => part !== undefined);
  const parts = entries.map(([key, part]) => `${Array.isArray(value) ? "" : key}:${canonical(part)}`);
  return `[${parts.sort().join()}]`;
}

export function toChange(text: string, what: object): Permission {
  return { id: createHash("sha256").update(canonical(what)).digest("hex").slice(0, 16), text };
}

export function toRemove(text: string, what: object): Permission {
  return { ...toChange(text, what), removes: true };
}

/** The rule that covers all that is added to a host or adjusted on it. */
export function toSetUp(node: string): Permission {
  return toChange(`set up ${node}`, { setUp: node });
}

export function toChangeOn(node: string, text: string, what: object): Permission {
  return { ...toChange(`${text} on ${node}`, { node, what }), rule: toSetUp(node).id };
}

export function toRestart(node: string, service: string): Permission {
  return toChangeOn(node, `restart ${service}`, { restart: service });
}

export function toEdit(node: string, { path, from, changes }: FileEdit): Permission[] {
  const forChange = (change: Change): Permission =>
    change.kind === "set-aside"
      ? toRemove(`set ${path} aside on ${node}`, { node, setAside: path })
      : toChangeOn(node, `change ${path}`, { path, change });
  return [
    ...(from === undefined ? [] : [toChangeOn(node, `write ${path}`, { path, from })]),
    ...changes.map(forChange),
  ];
}

export function toCopy(node: string, { sourceNode, files, emptyFiles, enable, start }: Copy): Permission[] {
  return [
    ...files.map((file) =>
      toChangeOn(node, `copy ${file.path} from ${sourceNode.name}`, { file, from: sourceNode.name }),
    ),
    ...emptyFiles.map((path) => toChangeOn(node, `make ${path}`, { make: path })),
    ...enable.map((unit) => toChangeOn(node, `enable ${unit}`, { enable: unit })),
    ...start.map(({ name }) => toChangeOn(node, `start ${name}`, { start: name })),
  ];
}

/** An object that a step would change, as the plan saw it. */
export interface ListedObject {
  readonly place: string;
  readonly text: string;
}

/** With the API down nothing can be `listed`. The rule is then allowed as a whole, with any list that it leads to. */
export function toChangeObjects(rule: Permission, listed: readonly ListedObject[] | undefined): Permission[] {
  const item = ({ place, text }: ListedObject): Permission => ({
    ...rule,
    ...toChange(text, { rule: rule.id, place }),
    rule: rule.id,
  });
  return listed ? [{ place: "", text: rule.text }, ...listed].map(item) : [rule];
}

/** A move that is not recorded yet is numbered by the clock, so each plan has another id for it. */
export function withoutIds(moves: readonly { readonly id: number }[]): object[] {
  return moves.map((move) => ({ ...move, id: undefined }));
}

export function beyond(granted: readonly Permission[], needed: readonly Permission[]): Permission[] {
  const ids = new Set(granted.map(({ id }) => id));
  return needed.filter(({ id, rule = id }) => !ids.has(id) && !ids.has(rule));
}
