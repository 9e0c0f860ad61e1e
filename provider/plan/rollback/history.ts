import { type Original, RUNS_FOLDER } from "../../formats/ledger.ts";
import type { PastRun } from "../../model/past-run.ts";
import type { SavedObject } from "../../operations/api/restore-objects.ts";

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

/** A file as one run found it. */
export interface Version extends Original {
  /** Where its copy lies. One that the run created has none. */
  readonly from?: string;
}

/** What these runs found on a host, oldest first. */
export function versionsOn(repair: readonly PastRun[], name: string): Version[] {
  return repair.flatMap(({ id, hosts }) => {
    const { saved = [], created = [], originals = [] } = hosts[name] ?? {};
    const copyOf = (path: string): Version => ({
      ...originals.find((one) => one.path === path),
      path,
      from: `${RUNS_FOLDER}/${id}/files${path}`,
    });
    return [
      ...created.map((path) => ({ path, broken: originals.find((one) => one.path === path)?.broken })),
      ...saved.map(copyOf),
    ];
  });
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
