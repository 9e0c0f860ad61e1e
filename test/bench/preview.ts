import assert from "node:assert/strict";
import { type Lab, startLab } from "../lab/lab.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { overSlowLink } from "../support/slowness.ts";
import { countSsh } from "../support/ssh-count.ts";
import { median, printRatio, printResult, printRow, secondsFor, Timings } from "./figures.ts";
import { IDLE, idleProject, logInTo, resourcesIn } from "./idle.ts";

const LINK = 300;

/** Hosts are read side by side, so what a slow link adds is the round trips of one host. */
async function printRoundTrips(lab: Lab, operator: Operator, runs: number) {
  const tripsOf = async (action: () => Promise<unknown>) => {
    const over = (milliseconds: number) => overSlowLink(operator, () => secondsFor(action), milliseconds);
    const added: number[] = [];
    for (let run = 1; run <= runs; run++) added.push((await over(LINK)) - (await over(0)));
    return Math.round((median(added) * 1000) / LINK);
  };
  const preview = await tripsOf(() => operator.expectSettled());
  const login = await tripsOf(() => logInTo(lab, operator, lab.hosts));
  printRow(`${LINK} ms link`, `a preview takes ${preview} round trips; a bare login takes ${login}`);
}

export async function benchPreview(runs: number) {
  const log = new Log("bench preview");
  const lab = await startLab("ha");
  try {
    // The balancer is a fifth host, though no Node.
    const operator = new Operator(lab, log);
    await operator.adopt(lab.hosts);
    await operator.up();
    let resources = 0;
    const counts = await countSsh(operator, async () => (resources = resourcesIn(await operator.expectSettled())));
    const contenders = new Map([
      [new Timings("doing nothing"), await idleProject(lab, log, IDLE.usual, resources)],
      [new Timings("doing nothing, unserialised"), await idleProject(lab, log, IDLE.unserialised, resources)],
      [new Timings("kubemend"), operator],
    ]);
    const checks = new Timings("check, given one master");
    for (let run = 1; run <= runs; run++) {
      for (const [timings, one] of contenders) {
        timings.add(await secondsFor(async () => assert.equal(resourcesIn(await one.expectSettled()), resources)));
      }
      checks.add(await secondsFor(async () => assert.equal((await operator.check([lab.host("m1")])).code, 0)));
    }
    const [usual, unserialised, ours] = contenders.keys();
    printRatio("preview", usual, ours, 1.3);
    printRatio("preview", unserialised, ours);
    printRatio("check", ours, checks, 1);
    const most = (key: "logins" | "commands") => Math.max(...lab.hosts.map(({ address }) => counts[address][key]));
    const found = `at most ${most("logins")} login and ${most("commands")} commands for a host`;
    printResult("reading", found, "1 and 3", most("logins") === 1 && most("commands") <= 3);
    await printRoundTrips(lab, operator, runs);
  } finally {
    await lab.stop();
  }
}
