import { runtime } from "@pulumi/pulumi";
import { describe, expect, test, vi } from "vitest";
import { providerFor } from "../../../provider/pulumi/handlers.ts";

vi.mock("../../../provider/pulumi/advance.ts", () => ({
  advance: async () => ({ memberId: "a1", peerUrl: seenUrl, status: "healthy" }),
}));

const [OLD, NEW] = ["https://10.0.1.1:2380", "https://10.0.2.1:2380"];
const REJOIN = { reason: "MemberDataLost", action: "rejoin", id: "1" };
const member = providerFor("EtcdMember");
let seenUrl = OLD;
let count = 0;

/** What Pulumi is told of a member that was made with `before`, and is now declared as `after`. */
async function diffOf(before, after) {
  const common = { cluster: `c${count++}`, node: "m1", peerUrl: OLD };
  const { outs } = await member.create({ ...common, ...before });
  await member.check(outs, { ...common, ...after });
  return member.diff("m1", outs, { ...common, ...after });
}

test("a repair that is done is no change, and is not stored among the outputs", async () => {
  expect(await diffOf({ repair: REJOIN }, {})).toEqual({ changes: false });
  expect((await member.create({ cluster: "c", node: "m1", repair: REJOIN })).outs).not.toHaveProperty("repair");
});

test("a repair that is planned again is a change, and a rejoin replaces the resource before the run ends", async () => {
  expect(await diffOf({ repair: REJOIN }, { repair: REJOIN })).toEqual({
    changes: true,
    replaces: ["repair"],
    deleteBeforeReplace: true,
  });
  expect(await diffOf({}, { repair: { ...REJOIN, action: "update" } })).toEqual({ changes: true });
});

test("an unknown plan is a change, but no replacement", async () => {
  expect(await diffOf({}, { repair: runtime.unknownValue })).toEqual({ changes: true });
});

test("a fact changes once, also where the cluster has yet to follow it, or turned out otherwise", async () => {
  expect(await diffOf({}, { peerUrl: NEW })).toEqual({ changes: true });
  expect(await diffOf({ peerUrl: NEW }, { peerUrl: NEW })).toEqual({ changes: false });
  seenUrl = NEW;
  expect(await diffOf({}, { peerUrl: NEW })).toEqual({ changes: false });
  seenUrl = OLD;
});

test("state of format 1 is updated, not replaced, though it holds the digest of a rejoin", async () => {
  const news = { cluster: "old", node: "m1", peerUrl: OLD };
  await member.check({}, news);
  const stored = { cluster: "old", node: "m1", address: "10.0.1.1", steps: "9f05dab904", rejoin: "9f05dab904" };
  expect(await member.diff("m1", stored, news)).toEqual({ changes: true });
});

test("a refresh takes a stored repair for no change", async () => {
  const stored = { cluster: "refreshed", node: "m1", peerUrl: OLD, repair: REJOIN };
  expect(await member.diff("m1", stored, stored)).toEqual({ changes: false });
});

describe("a command's trigger", () => {
  const trigger = providerFor("CommandTrigger");
  const inputs = (repair, lastRun) => ({ cluster: "c", node: "w", repair, lastRun, previousAddress: "" });
  const due = { reason: "LabelsDiffer", action: "update", id: "1" };

  test("fires anew in each up with steps, and never without", async () => {
    const firing = async (repair) => (await trigger.create(inputs(repair, "1"))).outs.firing;
    expect(await firing(undefined)).toBe("");
    expect(await firing(due)).not.toBe(await firing(due));
  });

  test("stays as it is after a run, also in state of format 1, and is taken back if none followed", async () => {
    const { outs } = await trigger.create(inputs(due, "1"));
    await trigger.check(outs, inputs(undefined, "2"));
    expect((await trigger.diff("w", outs, inputs(undefined, "2"))).changes).toBe(false);
    expect((await trigger.diff("w", { steps: "1", firing: "a", lastRun: "1" }, inputs(undefined, "2"))).changes).toBe(
      false,
    );
    expect((await trigger.diff("w", outs, inputs(undefined, "1"))).changes).toBe(true);
  });
});
