import { startLab } from "../lab/lab.ts";
import { addCrowd, expectCrowdMoved, moveCrowd } from "../support/crowd.ts";
import { Log } from "../support/log.ts";
import { withTotalMemory } from "../support/memory.ts";
import { Operator } from "../support/operator.ts";
import { printRatio, printResult, printRow, secondsFor, Timings } from "./figures.ts";
import { IDLE, idleProject, logInTo, resourcesIn } from "./idle.ts";

const WORKERS = 200;
const MOST_MEGABYTES = 700;

export async function benchScale(runs: number) {
  const name = `${WORKERS} workers`;
  const [idle, preview] = [new Timings("doing nothing, and a login to each"), new Timings("a preview")];
  const move = new Timings("a move of every address");
  const peaks = new Map<Timings, { peak: number; largest: number }>();
  const log = new Log(`bench ${name}`);
  const lab = await startLab("lone");
  try {
    const operator = new Operator(lab, log);
    const time = async (timings: Timings, who: Operator, action: () => Promise<unknown>) => {
      const { result, ...bytes } = await withTotalMemory(who, () => secondsFor(action));
      timings.add(result);
      if (bytes.peak > (peaks.get(timings)?.peak ?? 0)) peaks.set(timings, bytes);
    };
    // The cluster has one real worker.
    const crowd = await addCrowd(lab, operator, WORKERS - 1);
    const resources = resourcesIn(await operator.up());
    const nothing = await idleProject(lab, log, IDLE.usual, resources);
    const hosts = [...lab.hosts, ...crowd.hosts];
    for (let run = 1; run <= runs; run++) {
      await time(idle, nothing, () => nothing.expectSettled().then(() => logInTo(lab, nothing, hosts)));
      await time(preview, operator, () => operator.expectSettled());
    }
    // Once, since it is measured for its memory.
    await moveCrowd(lab, operator, crowd);
    await time(move, operator, () => operator.up());
    await expectCrowdMoved(lab, crowd);
  } finally {
    await lab.stop();
  }
  printRatio(name, idle, preview, 1.5);
  printRow(name, `${move}`);
  for (const [timings, { peak, largest }] of peaks) {
    const found = `${timings.name} ${Math.round(peak / 1e6)} MB, the largest process ${Math.round(largest / 1e6)} MB`;
    if (timings === idle) printRow("memory", found);
    else printResult("memory", found, `${MOST_MEGABYTES} MB`, peak / 1e6 < MOST_MEGABYTES);
  }
}
