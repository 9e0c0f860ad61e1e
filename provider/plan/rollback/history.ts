import { RUNS_FOLDER } from "../../formats/ledger.ts";
import type { PastRun } from "../../survey/runs.ts";

export function rolledBack(runs: readonly PastRun[]): string[] {
  return runs.flatMap(({ story }) => (story?.outcome === "finished" ? (story.undoes ?? []) : []));
}

function changedAnything({ hosts }: PastRun): boolean {
  return Object.values(hosts).some(({ saved, created, objects }) => saved.length + created.length + objects.length > 0);
}

/** The newest repair that is still in effect: a run that changed something, with the stopped ones that it resumed. */
export function lastRepair(runs: readonly PastRun[]): PastRun[] {
  const standing = runs.filter(({ id, story }) => !story?.undoes && !rolledBack(runs).includes(id));
  const upTo = standing.slice(0, standing.findLastIndex(changedAnything) + 1);
  return upTo.slice(upTo.slice(0, -1).findLastIndex(({ story }) => story?.outcome === "finished") + 1);
}

/** By path, where a host's file lies as it was before the repair. One that the repair created has no such place. */
export function originalsOn(repair: readonly PastRun[], name: string): Map<string, string | undefined> {
  // What the oldest run found counts, so it comes last.
  const entries = repair.toReversed().flatMap(({ id, hosts }): [string, string | undefined][] => {
    const { saved = [], created = [] } = hosts[name] ?? {};
    return [
      ...saved.map((path): [string, string] => [path, `${RUNS_FOLDER}/${id}/files${path}`]),
      ...created.map((path): [string, undefined] => [path, undefined]),
    ];
  });
  return new Map(entries);
}

export interface SavedObject {
  readonly host: string;
  readonly path: string;
}

/** Each object as the oldest run found it. */
export function savedObjects(repair: readonly PastRun[], masters: readonly string[]): SavedObject[] {
  const entries = repair
    .toReversed()
    .flatMap(({ id, hosts }) =>
      masters.flatMap((host) =>
        (hosts[host]?.objects ?? []).map(
          (file) => [file, { host, path: `${RUNS_FOLDER}/${id}/objects/${file}` }] as const,
        ),
      ),
    );
  return [...new Map(entries).values()];
}
