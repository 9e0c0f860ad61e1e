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
  const peaks: number[] = [];
  const lab = await startLab("lone");
  try {
    const operator = new Operator(lab, new Log(`bench ${workers} workers`));
    const time = async (action: () => Promise<unknown>) => {
      const { result, peak } = await withTotalMemory(operator, () => secondsFor(action));
      peaks.push(peak);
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
    return { preview, move, megabytes: Math.max(...peaks) / 1e6 };
  } finally {
    await lab.stop();
  }
}

export async function benchScale(runs: number) {
  const [few, many] = [await measure(FEW, runs), await measure(MANY, runs)];
  printRatio("scale: preview", few.preview, many.preview, MANY / FEW);
  printRatio("scale: move", few.move, many.move, MANY / FEW);
  const found = `${FEW} workers ${few.megabytes.toFixed(0)} MB; ${MANY} workers ${many.megabytes.toFixed(0)} MB`;
  printResult("scale: memory", found, `${MOST_MEGABYTES} MB`, many.megabytes < MOST_MEGABYTES);
}
