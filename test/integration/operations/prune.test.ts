import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stampOf } from "../../../provider/formats/journal.ts";
import { pruneRuns } from "../../../provider/operations/support/prune.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

const SCRATCH = scratchFolder();
const NOW = Date.parse("2026-06-30T12:00:00Z");
const runOf = (daysAgo) => `${stampOf(NOW - daysAgo * 86_400_000)}-ab12`;
const days = (from, count) => Array.from({ length: count }, (_, index) => from + index);

function pruned(paths, needed?) {
  const folder = mkdtempSync(join(SCRATCH, "runs-"));
  for (const path of paths) mkdirSync(join(folder, path), { recursive: true });
  execFileSync("sh", ["-ec", pruneRuns(folder, NOW, needed).source]);
  return paths.filter((path) => !readdirSync(folder).includes(path.split("/")[0]));
}

test("the newest ten runs stay however old, and recent ones however many", () => {
  expect(pruned(days(100, 12).map(runOf))).toEqual([110, 111].map(runOf));
  expect(pruned(days(10, 23).map(runOf))).toEqual([31, 32].map(runOf));
  expect(pruned([])).toEqual([]);
});

test("data that was set aside, the run to restore, and the operator's own folders stay", () => {
  const precious = [`${runOf(200)}/etcd-set-aside.x1/member`, runOf(201), "0-mine"];
  expect(pruned([...days(1, 10).map(runOf), ...precious, runOf(202)], runOf(201))).toEqual([runOf(202)]);
});
