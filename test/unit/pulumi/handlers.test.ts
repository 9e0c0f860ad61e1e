import { runtime } from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { providerFor } from "../../../provider/pulumi/handlers.ts";

const worker = providerFor("WorkerNode");
const stored = (digest) => ({ cluster: "c", node: "w", address: "10.0.1.1", steps: digest, rejoin: digest });
const UNCHANGED = { changes: false, replaces: [] };

test("the digests of a past repair are no change, to a preview or to a refresh", async () => {
  await worker.check(stored("past"), stored(""));
  expect(await worker.diff("w", stored("past"), stored(""))).toEqual(UNCHANGED);
  expect(await worker.diff("w", stored("past"), stored("past"))).toEqual(UNCHANGED);
});

test("a repair that is planned again is a change, though the state has its digest", async () => {
  await worker.check(stored("again"), stored("again"));
  expect(await worker.diff("w", stored("again"), stored("again"))).toEqual({ changes: true, replaces: ["rejoin"] });
});

test("an unknown plan is a change, but no replacement", async () => {
  expect(await worker.diff("w", stored(""), stored(runtime.unknownValue))).toEqual({ changes: true, replaces: [] });
});

describe("a command's trigger", () => {
  const trigger = providerFor("CommandTrigger");
  const inputs = (steps, lastRun) => ({ cluster: "c", node: "w", steps, lastRun, previousAddress: "" });

  test("fires anew in each up with steps, and never without", async () => {
    const firing = async (steps) => (await trigger.create(inputs(steps, "1"))).outs.firing;
    expect(await firing("")).toBe("");
    expect(await firing("plan")).not.toBe(await firing("plan"));
  });

  test("stays as it is after a run, and is taken back if none followed", async () => {
    const { outs } = await trigger.create(inputs("plan", "1"));
    expect((await trigger.diff("w", outs, inputs("", "2"))).changes).toBe(false);
    expect((await trigger.diff("w", outs, inputs("", "1"))).changes).toBe(true);
  });
});
