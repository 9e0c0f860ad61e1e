import { isDeepStrictEqual } from "node:util";
import { identityOf } from "../analyze/host/links.ts";
import { applyTextChanges, type Change } from "../formats/change.ts";
import type { FileEdit } from "../model/edits.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { updateHost, type UpdateHost } from "../operations/host/update-host.ts";
import { isStep, type Stage, type Step } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";

const changesInPlace = ({ from, changes }: FileEdit): boolean =>
  !from && changes.every(({ kind }) => kind !== "set-aside");

const isAmong = (changes: readonly Change[], change: Change): boolean =>
  changes.some((one) => isDeepStrictEqual(one, change));

const changesOf = (edits: readonly FileEdit[]): Change[] => edits.flatMap(({ changes }) => changes);

/** The edits of one real file: those that its names ask for, and those that are made. */
interface Shared {
  readonly host: Host;
  readonly asked: FileEdit[];
  readonly made: FileEdit[];
}

/** The names agree if one of them asks for all that the others do, and gets just that. */
function disagreement({ host, asked, made }: Shared): Problem[] {
  const byName = Map.groupBy(asked, ({ path }) => path);
  if (byName.size < 2) return [];
  const original = host.files[asked[0]?.path ?? ""]?.content ?? "";
  const leads = (own: readonly Change[]): boolean =>
    changesOf(asked).every((change) => isAmong(own, change)) &&
    applyTextChanges(original, own) === applyTextChanges(original, changesOf(made));
  if ([...byName.values()].map(changesOf).some(leads)) return [];
  const found = `${[...byName.keys()].join(" and ")} are one file, but need different changes.`;
  return [{ node: host.name, found, remedy: "Replace the link with a copy." }];
}

/**
 * Makes each change to a file once, however many links lead to it: a swap that is made twice is undone.
 * Every name's readers still restart.
 */
export function oncePerFile(observed: Observed, planned: readonly Stage[]): { stages: Stage[]; refusals: Problem[] } {
  const files = new Map<string, Shared>();
  const merge = (step: Step): Step => {
    if (!isStep(step, updateHost)) return step;
    const host = observed.hosts[step.node];
    if (!host) return step;
    const byFile = Map.groupBy(step.edits, (edit) => (changesInPlace(edit) ? identityOf(host.files, edit.path) : edit));
    const edits = [...byFile].flatMap(([identity, group]) => {
      if (typeof identity !== "string") return group;
      const key = `${host.name} ${identity}`;
      const shared = files.get(key) ?? { host, asked: [], made: [] };
      files.set(key, shared);
      shared.asked.push(...group);
      const left = group.flatMap((edit) => {
        const byOthers = changesOf(shared.made.filter(({ path }) => path !== edit.path));
        const rest = { ...edit, changes: edit.changes.filter((change) => !isAmong(byOthers, change)) };
        shared.made.push(rest);
        return rest.changes.length > 0 || edit.changes.length === 0 ? rest : [];
      });
      return left.slice(0, 1).map((first) => ({ ...first, changes: changesOf(left) }));
    });
    const merged: Step<UpdateHost> = { ...step, edits };
    return merged;
  };
  const stages = planned.map((stage) => stage.map(merge));
  return { stages, refusals: [...files.values()].flatMap(disagreement) };
}
