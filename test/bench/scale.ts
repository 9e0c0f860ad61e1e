import { startLab } from "../lab/lab.ts";
import { addCrowd, expectCrowdMoved, moveCrowd } from "../support/crowd.ts";
import { Log } from "../support/log.ts";
import { withTotalMemory } from "../support/memory.ts";
import { Operator } from "../support/operator.ts";
import { printRatio, printResult, secondsFor, Timings } from "./figures.ts";

const [FEW, MANY] = [20, 200];
const MOST_MEGABYTES = 500;

async function measure(workers: number, runs: number) {
  const [preview, move] = [new Timings(`${workers} workers`), new Timings(`${workers} workers`)];
  const megabytes = { together: 0, largest: 0 };
  const lab = await startLab("lone");
  try {
    const operator = new Operator(lab, new Log(`bench ${workers} workers`));
    const time = async (action: () => Promise<unknown>) => {
      const { result, peak, largest } = await withTotalMemory(operator, () => secondsFor(action));
      megabytes.together = Math.max(megabytes.together, Math.round(peak / 1e6));
      megabytes.largest = Math.max(megabytes.largest, Math.round(largest / 1e6));
      return result;
    };
    // The cluster has one real worker.
    const crowd = await addCrowd(lab, operator, workers - 1);
    await operator.up();
    for (let run = 1; run <= runs; run++) {
      await moveCrowd(lab, operator, crowd);
      move.add(await time(() => operator.up()));
      await expectCrowdMoved(lab, crowd);
      preview.add(await time(() => operator.expectSettled()));
    }
    return { preview, move, megabytes };
  } finally {
    await lab.stop();
  }
}

export async function benchScale(runs: number) {
  const [few, many] = [await measure(FEW, runs), await measure(MANY, runs)];
  printRatio("scale: preview", few.preview, many.preview, MANY / FEW);
  printRatio("scale: move", few.move, many.move, MANY / FEW);
  for (const key of ["largest", "together"] as const) {
    const found = `${FEW} workers ${few.megabytes[key]} MB; ${MANY} workers ${many.megabytes[key]} MB`;
    printResult(`memory: ${key}`, found, `${MOST_MEGABYTES} MB`, many.megabytes[key] < MOST_MEGABYTES);
  }
}
