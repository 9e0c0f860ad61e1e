import { type Lab, startLab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import { BUILT_IN_DATA, expectWorking, runNewPod } from "../support/checks.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import type { Comparison, Contender } from "./comparisons.ts";
import { printRatio, printRow, secondsFor, Timings } from "./figures.ts";
import { printTimelines, Timeline } from "./timeline.ts";

/** Seconds from the start of the processes of etcd and the API server on these masters until all are ready. */
async function timeFloor(lab: Lab, masters: string[]) {
  const hosts = masters.map((name) => lab.host(name));
  const units = lab.kind.layout.apiServer.endsWith(".service") ? "etcd kube-apiserver" : "kubelet";
  const servers = "-x 'etcd|kube-apiserver'";
  const stop = `systemctl kill -s KILL ${units}; systemctl stop ${units}; pkill -KILL ${servers} || true`;
  await Promise.all(hosts.map((host) => host.run(`${stop}; while pgrep ${servers}; do sleep 0.1; done`)));
  const start = `systemctl start --no-block ${units}; until pgrep -x etcd && pgrep -x kube-apiserver; do sleep 0.1; done`;
  await Promise.all(hosts.map((host) => host.run(start)));
  return secondsFor(async () => {
    for (const host of hosts) await waitFor(`the API server of ${host.name}`, () => lab.expectApiServerReady(host));
  });
}

/** Seconds from the start of the repair until a new pod runs, on a fresh copy of the cluster. */
async function time({ kind = "ha", verify, starts }: Comparison, contender: Contender, log: Log, floor?: Timings) {
  const lab = await startLab(kind);
  try {
    const repair = await contender.prepare(lab, () => new Operator(lab, log));
    const timeline = new Timeline();
    const seconds = await secondsFor(async () => {
      await repair(timeline);
      timeline.begin("a new pod starts");
      await runNewPod(lab);
      timeline.begin("");
    });
    // Off the clock: an incomplete repair must not count.
    await expectWorking(lab, BUILT_IN_DATA, contender.expected);
    await verify?.(lab);
    if (starts) floor?.add(await timeFloor(lab, starts));
    return { seconds, timeline };
  } finally {
    await lab.stop();
  }
}

export async function benchRepair(comparison: Comparison, runs: number, baselineOnly?: boolean) {
  const { name, target, baseline, measured, starts } = comparison;
  const log = new Log(`bench ${name}`);
  const [theirs, ours] = [new Timings(baseline.name), new Timings(measured.name)];
  const floor = new Timings("the start of etcd and the API server alone takes");
  const timelines: Timeline[] = [];
  // In turns, so that a slow spell of the machine hits both.
  for (let run = 1; run <= runs; run++) {
    theirs.add((await time(comparison, baseline, log)).seconds);
    if (baselineOnly) continue;
    const { seconds, timeline } = await time(comparison, measured, log, floor);
    ours.add(seconds);
    timelines.push(timeline);
  }
  if (baselineOnly) return printRow(name, `${theirs}`);
  printRatio(name, theirs, ours, target);
  printTimelines(timelines);
  if (starts) printRow("", `${floor}`);
}
