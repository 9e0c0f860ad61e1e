// npm run bench -- [--runs N] [--baseline-only] [PART OF A NAME]
import { parseArgs } from "node:util";
import { COMPARISONS } from "./comparisons.ts";
import { benchLiveMove } from "./live-move.ts";
import { benchPreview } from "./preview.ts";
import { benchRepair } from "./repairs.ts";
import { benchScale } from "./scale.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "5" }, "baseline-only": { type: "boolean" } },
});
const runs = Number(values.runs);
const baselineOnly = values["baseline-only"];
const benchmarks: Record<string, (runs: number) => Promise<void>> = {
  ...Object.fromEntries(COMPARISONS.map((one) => [one.name, () => benchRepair(one, runs, baselineOnly)])),
  ...(!baselineOnly && { preview: benchPreview, scale: benchScale, "live move": benchLiveMove }),
};
const chosen = Object.keys(benchmarks).filter((name) => name.includes(positionals.join(" ")));
if (!Number.isInteger(runs) || runs < 1) throw new Error("--runs takes a whole number, 1 or more.");
if (chosen.length === 0) throw new Error(`Name one of: ${Object.keys(benchmarks).join(", ")}.`);

for (const name of chosen) await benchmarks[name](runs);
