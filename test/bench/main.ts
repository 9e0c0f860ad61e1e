// npm run bench -- [--runs N] [--baseline-only] [PART OF A NAME]
import { parseArgs } from "node:util";
import { startLab } from "../lab/lab.ts";
import { BUILT_IN_DATA, expectWorking, runNewPod } from "../support/checks.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { COMPARISONS, type Comparison, type Contender } from "./comparisons.ts";
import { benchLiveMove, LIVE_MOVE } from "./live-move.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" }, "baseline-only": { type: "boolean" } },
});
const runs = Number(values.runs);
const chosen = COMPARISONS.filter(({ name }) => name.includes(positionals.join(" ")));
const live = LIVE_MOVE.includes(positionals.join(" "));
if (!Number.isInteger(runs) || runs < 1) throw new Error("--runs takes a whole number, 1 or more.");
if (chosen.length === 0 && !live) {
  throw new Error(`Name one of: ${[...COMPARISONS.map(({ name }) => name), LIVE_MOVE].join(", ")}.`);
}

/** Seconds from the start of the repair until a new pod runs, on a fresh copy of the cluster. */
async function time({ kind = "ha", verify }: Comparison, contender: Contender, log: Log) {
  const lab = await startLab(kind);
  try {
    const repair = await contender.prepare(lab, () => new Operator(lab, log));
    const started = performance.now();
    await repair();
    await runNewPod(lab);
    const seconds = (performance.now() - started) / 1000;
    // Off the clock: an incomplete repair must not count.
    await expectWorking(lab, BUILT_IN_DATA, contender.expected);
    await verify?.(lab);
    return seconds;
  } finally {
    await lab.stop();
  }
}

function median(numbers: number[]) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

for (const comparison of chosen) {
  const { name, target, baseline, measured } = comparison;
  const log = new Log(`bench ${name}`);
  const contenders = values["baseline-only"] ? [baseline] : [baseline, measured];
  const seconds = contenders.map((): number[] => []);
  // In turns, so that a slow spell of the machine hits both.
  for (let run = 1; run <= runs; run++) {
    for (const [index, contender] of contenders.entries()) {
      seconds[index].push(await time(comparison, contender, log));
      console.error(`  ${name}, ${contender.name}, run ${run}: ${seconds[index].at(-1)!.toFixed(1)} s`);
    }
  }

  const medians = seconds.map(median);
  const row = contenders.map((contender, index) => `${contender.name} ${medians[index].toFixed(1)} s`);
  if (contenders.includes(measured)) {
    const ratio = medians[1] / medians[0];
    row.push(`ratio ${ratio.toFixed(2)}`, `target ${target}: ${ratio <= target ? "met" : "MISSED"}`);
    if (ratio > target) process.exitCode = 1;
  }
  console.log(
    [name, ...row]
      .map((cell) => cell.padEnd(20))
      .join("")
      .trimEnd(),
  );
}

if (live && !values["baseline-only"] && !(await benchLiveMove(runs))) process.exitCode = 1;
