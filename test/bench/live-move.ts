import { startLab } from "../lab/lab.ts";
import { BUILT_IN_DATA, expectWorking } from "../support/checks.ts";
import { declareNextSubnet, expectInNextSubnet, whileWriting } from "../support/live-move.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { printResult } from "./figures.ts";

const LIVE_MOVE = "live move";
const TARGET_SECONDS = 1;

async function moveUnderLoad(log: Log) {
  const lab = await startLab("routed");
  try {
    const operator = new Operator(lab, log);
    await operator.adopt(["m1"]);
    await operator.up();
    declareNextSubnet(operator, {});
    const client = await whileWriting(lab, () => operator.up());
    log.line(JSON.stringify(client));
    expectInNextSubnet(lab);
    await expectWorking(lab, BUILT_IN_DATA);
    return client;
  } finally {
    await lab.stop();
  }
}

/** Reports the worst that a client saw in all the runs. */
export async function benchLiveMove(runs: number) {
  const log = new Log(`bench ${LIVE_MOVE}`);
  const clients: Awaited<ReturnType<typeof moveUnderLoad>>[] = [];
  for (let run = 1; run <= runs; run++) clients.push(await moveUnderLoad(log));
  const stall = Math.max(...clients.map(({ slowest }) => slowest.seconds));
  const writes = clients.reduce((sum, client) => sum + client.writes, 0);
  const failed = clients.flatMap((client) => client.failed).length;
  const unretried = clients.flatMap((client) => client.failedWithoutRetry).length;
  const found = `longest stall ${stall.toFixed(2)} s; of ${writes} writes, ${unretried} failed without a retry and ${failed} with one`;
  printResult(LIVE_MOVE, found, `${TARGET_SECONDS} s`, stall < TARGET_SECONDS && failed === 0);
}
