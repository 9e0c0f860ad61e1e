// Every cell that has not passed yet. Delete the file of results to start over.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll } from "vitest";
import { CACHE } from "../lab/paths.ts";
import { scenario } from "../support/scenario.ts";
import { CELLS, runCell } from "./cells.ts";

const RESULTS = join(CACHE, "soak.json");
const writesOf: Record<string, number> = existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS, "utf8")) : {};

for (const cell of CELLS.filter(({ name }) => !(name in writesOf) || process.env.KUBEMEND_SOAK_AGAIN)) {
  scenario(
    cell.name,
    { kind: cell.incident.kind, main: true, series: cell.incident.name },
    async ({ lab, operator }) => {
      writesOf[cell.name] = await runCell(cell, lab, operator);
      writeFileSync(RESULTS, JSON.stringify(writesOf, null, 2));
    },
  );
}

afterAll(() => {
  const passed = CELLS.filter(({ name }) => name in writesOf);
  const count = (sort: string) =>
    [passed, CELLS].map((cells) => cells.filter((cell) => cell.sort === sort).length).join(" of ");
  const writes = passed.reduce((sum, { name }) => sum + writesOf[name], 0);
  console.log(
    `Passed: ${count("kill")} kill points, ${count("fault")} faults. They kept all of ${writes} acknowledged writes. (${RESULTS})`,
  );
});
