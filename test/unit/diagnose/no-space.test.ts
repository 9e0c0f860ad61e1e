import { expect, test } from "vitest";
import { faultsAmong } from "../../../provider/diagnose/finding.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { compact, defragment, disarm } from "../../../provider/operations/etcd/reclaim-space.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { is, operationsOf, stepsOf } from "../support/plans.ts";

const full = (cluster = new Cluster().adopt()) => Object.assign(cluster, { alarms: ["NOSPACE"] });
const maintenance = (plan) =>
  plan.stages
    .filter((stage) => stage.some((one) => is(one, compact, defragment, disarm)))
    .map((stage) => stage.map(({ operation, node }) => `${operation.name} ${node ?? ""}`.trim()).join());

test("a full etcd is saved, compacted, defragmented one member at a time with the leader last, and disarmed", () => {
  const plan = full().plan();
  expect(plan.refusals).toEqual([]);
  expect(faultsAmong(plan.findings)).toMatchObject([{ reason: "EtcdNoSpace" }]);
  expect(operationsOf(plan)[0]).toBe(backUp);
  expect(maintenance(plan)).toEqual([
    "compact",
    "defragment master2",
    "defragment master3",
    "defragment master1",
    "disarm",
  ]);
  expect(stepsOf(plan, compact, defragment, disarm).map(({ reasons }) => reasons.join())).toEqual(
    Array(5).fill("EtcdNoSpace"),
  );
});

test("it blocks no other repair, and comes before any that writes", () => {
  const plan = full(new Cluster().wipe("master3")).plan();
  expect(maintenance(plan)).toEqual(["compact", "defragment master2", "defragment master1", "disarm"]);
  expect(operationsOf(plan).indexOf(joinMember)).toBeGreaterThan(operationsOf(plan).indexOf(disarm));
});

test("another alarm is still a refusal", () => {
  const plan = Object.assign(new Cluster(), { alarms: ["NOSPACE", "CORRUPT"] }).plan();
  expect(plan.refusals.map(describeProblem)).toEqual([expect.stringContaining("raised the alarm CORRUPT,")]);
});
