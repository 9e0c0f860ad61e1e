import * as fc from "fast-check";
import { CELLS, runCell } from "../soak/cells.ts";
import { scenario } from "../support/scenario.ts";
import { SEED } from "../support/seed.ts";

const [sample] = await fc.sample(fc.shuffledSubarray(CELLS, { minLength: 2, maxLength: 2 }), {
  seed: SEED,
  numRuns: 1,
});

for (const cell of sample) {
  scenario(`seed ${SEED}: ${cell.name}`, { kind: cell.incident.kind, main: true }, async ({ lab, operator }) => {
    await runCell(cell, lab, operator);
  });
}
