import { expect, test } from "vitest";
import { timerFiles } from "../../../provider/analyze/backups/timer.ts";
import { TIMER_FILES } from "../../../provider/formats/backup-places.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { scheduleBackups, unscheduleBackups } from "../../../provider/operations/host/schedule-backups.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { stepsBut, stepsOf } from "../support/plans.ts";

const HOUR = 3_600_000;
const SCHEDULE = { backups: { every: "1h", keep: 4 } };
const MASTERS = ["master1", "master2", "master3"];
const OWN = "/var/lib/kubemend/backups/20270101T000000Z/etcd.db";

function withSnapshots(hoursOld) {
  const cluster = new Cluster().adopt();
  for (const [name, machine] of Object.entries(cluster.machines))
    machine.traits = {
      snapshots: name in hoursOld ? [{ path: OWN, bytes: 1, modifiedAt: cluster.now - hoursOld[name] * HOUR }] : [],
    };
  return cluster;
}

function scheduled(settings = SCHEDULE) {
  const cluster = withSnapshots({ master1: 0 });
  const { spec } = parseDeclaration({ nodes: cluster.nodes, ...settings });
  for (const node of spec.nodes.filter(({ name }) => MASTERS.includes(name))) {
    cluster.write(node.name, timerFiles({ node, host: cluster.observed().hosts[node.name] }, spec.backups));
    cluster.machines[node.name].traits.backupTimer = { isRunning: true };
  }
  return cluster;
}

test.each([
  ["none", {}, {}, ["NoBackup"]],
  ["only a worker's", { worker1: 0 }, {}, ["NoBackup"]],
  ["yesterday's", { master1: 100, master2: 24 }, {}, []],
  ["one of three days ago", { master2: 72 }, {}, ["BackupStale"]],
  ["one that has missed a turn", { master2: 2 }, SCHEDULE, []],
  ["one that has missed two", { master2: 3 }, SCHEDULE, ["BackupStale"]],
])("the risks of a cluster with %s", (_, ages, settings, reasons) =>
  expect(
    withSnapshots(ages)
      .plan(settings)
      .risks.map(({ reason }) => reason),
  ).toEqual(reasons),
);

test("a host that is off may have the backup", () => {
  const { risks, unchecked } = withSnapshots({ master3: 0 }).powerOff("master3").plan();
  expect([risks, unchecked.map(({ found }) => found)]).toEqual([
    [],
    expect.arrayContaining([expect.stringContaining("recent backup")]),
  ]);
});

const timerSteps = (plan) =>
  stepsOf(plan, scheduleBackups, unscheduleBackups).map(({ operation, node }) => `${operation.name} ${node}`);
const onAll = (name) => MASTERS.map((node) => `${name} ${node}`);

test("the timer goes to every member, and nothing restarts for it", () => {
  const plan = withSnapshots({}).plan(SCHEDULE);
  expect(timerSteps(plan)).toEqual(onAll("schedule-backups"));
  expect(stepsBut(plan, scheduleBackups, saveLedger, verify)).toEqual([]);
});

test.each([
  ["the same schedule", SCHEDULE, []],
  ["a stack that says nothing of it", {}, []],
  ["another number to keep", { backups: { every: "1h", keep: 5 } }, onAll("schedule-backups")],
  ["false", { backups: false }, onAll("unschedule-backups")],
])("a timer that is installed, with %s", (_, settings, steps) =>
  expect(timerSteps(scheduled().plan(settings))).toEqual(steps),
);

test("a timer that is stopped, has another command to ship, or is lost with its host is installed again", () => {
  const cluster = scheduled()
    .write("master2", { [TIMER_FILES.ship]: "old\n" })
    .wipe("master3");
  cluster.machines.master1.traits.backupTimer = { isRunning: false };
  expect(timerSteps(cluster.plan(SCHEDULE))).toEqual(onAll("schedule-backups"));
});

test("a restore's refusal gives the moment, and says so if that is only the file's date", () => {
  const refusalWith = (isDated) => {
    const snapshot = { hash: "ab", bytes: 1, hosts: [], savedAt: Date.UTC(2026, 4, 6, 7, 8), isDated };
    return new Cluster().plan({ restore: "saved" }, { snapshot }).refusals[0].found;
  };
  expect(refusalWith(true)).toContain("back to 2026-05-06 07:08 UTC, and discards");
  expect(refusalWith(false)).toContain("back to 2026-05-06 07:08 UTC or earlier (the date of its file)");
});
