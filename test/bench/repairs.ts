import { startLab } from "../lab/lab.ts";
import { BUILT_IN_DATA, expectWorking, runNewPod } from "../support/checks.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import type { Comparison, Contender } from "./comparisons.ts";
import { printRatio, printRow, secondsFor, Timings } from "./figures.ts";

/** Seconds from the start of the repair until a new pod runs, on a fresh copy of the cluster. */
async function time({ kind = "ha", verify }: Comparison, contender: Contender, log: Log) {
  const lab = await startLab(kind);
  try {
    const repair = await contender.prepare(lab, () => new Operator(lab, log));
    const seconds = await secondsFor(() => repair().then(() => runNewPod(lab)));
    // Off the clock: an incomplete repair must not count.
    await expectWorking(lab, BUILT_IN_DATA, contender.expected);
    await verify?.(lab);
    return seconds;
  } finally {
    await lab.stop();
  }
}

export async function benchRepair(comparison: Comparison, runs: number, baselineOnly?: boolean) {
  const { name, target, baseline, measured } = comparison;
  const log = new Log(`bench ${name}`);
  const [theirs, ours] = [new Timings(baseline.name), new Timings(measured.name)];
  // In turns, so that a slow spell of the machine hits both.
  for (let run = 1; run <= runs; run++) {
    theirs.add(await time(comparison, baseline, log));
    if (!baselineOnly) ours.add(await time(comparison, measured, log));
  }
  if (baselineOnly) printRow(name, `${theirs}`);
  else printRatio(name, theirs, ours, target);
}
