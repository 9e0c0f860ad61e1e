// These are planned last, from the steps of all the other phases.
import { closingLedger, openingLedger, sameLedger } from "../../analyze/next-ledger.ts";
import { unique } from "../../collections.ts";
import { halt } from "../../operations/halt.ts";
import { saveLedger } from "../../operations/host/save-ledger.ts";
import { type Stage, type Step, step } from "../../operations/operation.ts";
import { verify } from "../../operations/verify.ts";
import { describeProblem } from "../../problem.ts";
import { addingStage } from "../live/interfaces.ts";
import { backupSteps, clearingSteps } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

function isChanging({ cluster }: Schedule, changes: readonly Step[]): boolean {
  return changes.length + clearingSteps(cluster).length > 0;
}

function isOutdated({ cluster, waiting }: Schedule): boolean {
  return !sameLedger(closingLedger(cluster, waiting), cluster.recorded);
}

/** The ledger is written for the sake of all else. */
function citingAll(note: Step, changes: readonly Step[]): Stage {
  return [{ ...note, reasons: unique(changes.flatMap(({ reasons }) => reasons)) }];
}

export function clearWhatWasLeft({ cluster }: Schedule): Stage {
  return clearingSteps(cluster);
}

export function takeBackup({ cluster }: Schedule, changes: readonly Step[]): Stage {
  return changes.some((one) => one.operation.needsBackup(one, cluster)) ? backupSteps(cluster) : [];
}

export function addNewAddresses({ move, isHalted }: Schedule): Stage {
  return isHalted ? [] : addingStage(move);
}

export function openLedger(schedule: Schedule, changes: readonly Step[]): Stage {
  const { cluster } = schedule;
  if (!isChanging(schedule, changes)) return [];
  return citingAll(
    step(cluster, saveLedger, {
      ledger: openingLedger(cluster),
      owner: "RepairPlan",
      purpose: "what is about to change",
    }),
    changes,
  );
}

export function closeLedger(schedule: Schedule, changes: readonly Step[]): Stage {
  const { cluster, waiting, isHalted } = schedule;
  if (isHalted || (!isChanging(schedule, changes) && !isOutdated(schedule))) return [];
  const ledger = closingLedger(cluster, waiting);
  return citingAll(
    step(cluster, saveLedger, { ledger, owner: "ClusterHealth", purpose: "where the nodes are" }),
    changes,
  );
}

/** A fault that no step mends fails here, so that `up` never ends well on a cluster that is not. */
export function verifyHealth(schedule: Schedule, changes: readonly Step[], hasFaults: boolean): Stage {
  const { cluster, blocks } = schedule;
  if (blocks.failing.length > 0) return [step(cluster, halt, { left: blocks.failing })];
  const changed = isChanging(schedule, changes);
  const doubts = blocks.lasting.map(({ node, found }) => describeProblem({ node, found }));
  return changed || hasFaults || isOutdated(schedule) ? [step(cluster, verify, { changed, doubts })] : [];
}
