import { unique } from "../collections.ts";
import { bringBack } from "../operations/api/bring-back.ts";
import { backUp } from "../operations/etcd/back-up.ts";
import { saveLedger } from "../operations/host/save-ledger.ts";
import { isStep, type Step, stepsOf } from "../operations/operation.ts";
import type { Run } from "../operations/run.ts";
import { describeProblem, type Problem } from "../problem.ts";
import type { Runner } from "./runner.ts";

const MOST_STEPS = 15;

function howToUndo(
  { id }: Run,
  steps: readonly Step[],
  changes: readonly Step[],
  noRollback: Problem | undefined,
): string[] {
  const hasSnapshot = stepsOf(steps, backUp).some(({ by }) => by === "snapshot");
  const rollback = "`npx kubemend rollback` puts back the files and objects that it changed, but no etcd member.";
  return [
    "To undo it:",
    ...(changes.some((one) => isStep(one, bringBack))
      ? ["- Delete the objects that it made. A rollback does not."]
      : []),
    // A rollback would pass over a run that changed no file or object, and undo the one before.
    ...(changes.every((one) => isStep(one, bringBack))
      ? []
      : [`- ${noRollback ? describeProblem(noRollback) : rollback}`]),
    ...(hasSnapshot
      ? [`- \`kubemend:restore: {run: ${id}}\` in the stack goes back to etcd's data from before it.`]
      : []),
  ];
}

/** The last lines of a run. One that has changed nothing but kubemend's own notes needs only its verdict. */
export function summaryOf({ run, stages, faults }: Runner, noRollback?: Problem): string {
  const steps = stages.flat();
  const changes = steps.filter((one) => !isStep(one, saveLedger) && one.operation.permissions(one).length > 0);
  const done = unique(changes.map(({ title }) => `- ${title}`));
  const shown =
    done.length > MOST_STEPS ? [...done.slice(0, MOST_STEPS), `- and ${done.length - MOST_STEPS} more steps`] : done;
  const took = `It took ${Math.round((Date.now() - run.startedAt) / 1000)} s.`;
  return [
    ...(faults.length > 0 ? ["What was wrong:", ...faults] : []),
    ...(done.length > 0 ? ["What was done:", ...shown] : []),
    ...unique(run.warnings).map((text) => `warning: ${text}`),
    [run.verdict, took].filter(Boolean).join(" "),
    ...(done.length > 0 ? howToUndo(run, steps, changes, noRollback) : []),
  ].join("\n");
}
