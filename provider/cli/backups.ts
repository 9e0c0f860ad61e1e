import { listBackups } from "../analyze/backups/list.ts";
import { inspect } from "../engine.ts";
import { mebibytes } from "../limits.ts";
import type { PastRun } from "../model/past-run.ts";
import { observeRuns } from "../observe/runs.ts";
import { KEPT_DAYS, KEPT_RUNS } from "../operations/support/prune.ts";
import { rolledBack } from "../plan/rollback/history.ts";
import { minuteOf } from "../problem.ts";
import { print, warn } from "./print.ts";
import { readStack } from "./stack.ts";
import { table } from "./table.ts";

function row({ id, story, hosts }: PastRun, undone: readonly string[]): string[] {
  const traces = Object.entries(hosts);
  const total = (count: (one: PastRun["hosts"][string]) => number): number =>
    traces.reduce((sum, [, one]) => sum + count(one), 0);
  const outcome = `${story?.undoes ? "rollback, " : ""}${story?.outcome ?? "unknown"}${undone.includes(id) ? ", rolled back" : ""}`;
  return [
    id,
    story?.by.split(",")[0] ?? "-",
    outcome,
    story ? `${story.done.length}/${story.stages.flat().length}` : "-",
    String(total(({ saved, created }) => saved.length + created.length)),
    String(total(({ objects }) => objects.length)),
    mebibytes(total(({ bytes }) => bytes)),
    traces.flatMap(([name, { data }]) => data.map((one) => `${name}:${one}`)).join(" ") || "-",
  ];
}

export async function backups(stack: string | undefined): Promise<number> {
  const { project, ...declaration } = await readStack(stack);
  const [runs, noAccess, snapshots] = await inspect(
    declaration,
    project,
    async (observed, pool) =>
      [
        await observeRuns(pool, Object.keys(observed.hosts)),
        observed.noAccess,
        listBackups(pool.spec, observed),
      ] as const,
  );
  const rows = snapshots.map(({ savedAt, node = "-", path, bytes }) => [
    minuteOf(savedAt),
    node,
    mebibytes(bytes),
    path,
  ]);
  print(`${rows.length > 0 ? table([["SAVED", "HOST", "SIZE", "FILE"], ...rows]) : "No backup of etcd was found."}\n`);
  const heading = ["RUN", "BY", "OUTCOME", "STEPS", "FILES", "OBJECTS", "SIZE", "ETCD DATA"];
  print(
    runs.length > 0 ? table([heading, ...runs.map((run) => row(run, rolledBack(runs)))]) : "No host remembers a run.",
  );
  warn(Object.values(noAccess).map(({ problem }) => problem));
  print(
    `\nA repair prunes the runs that are older than ${KEPT_DAYS} days, but for the newest ${KEPT_RUNS} and those that set etcd data aside.`,
  );
  return 0;
}
