import { expect, test } from "vitest";
import { digestOf } from "../../../provider/plan/approval.ts";
import { Cluster } from "../support/cluster.ts";

test("a plan's digest changes with any printed step", { timeout: 60_000 }, () => {
  const digest = (rack) => digestOf(new Cluster().adopt().declare("worker1", { labels: { rack } }).plan(), []);
  expect(digest("a")).toBe(digest("a"));
  expect(digest("a")).not.toBe(digest("b"));
});

test("bad health gives a digest even where no step is planned", () => {
  const settled = new Cluster().adopt().plan();
  expect(digestOf(settled, [])).toBe("");
  expect(digestOf({ ...settled, findings: [{ reason: "NodeNotReady" }] }, [])).not.toBe("");
});
