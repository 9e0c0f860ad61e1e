// npm run random -- [--list] SEED|FIRST-LAST...
import { parseArgs } from "node:util";
import { startLab } from "../lab/lab.ts";
import { saveEvidence } from "../support/evidence.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { describeIncident, draw, type Incident } from "./draw.ts";
import { runIncident, type Verdict } from "./run.ts";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { list: { type: "boolean" } } });
const seeds = positionals.flatMap((word) => {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(word) ?? [];
  if (!first) throw new Error(`${word} is neither a seed nor a range such as 1-50.`);
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => Number(first) + index);
});
if (seeds.length === 0) throw new Error("Name a seed, or a range such as 1-50.");

const complaintsOf = ({ failure, harms, lies }: Verdict) => [
  ...harms.map((harm) => `harm: ${harm}`),
  ...lies.map((lie) => `lie: ${lie}`),
  ...(failure ? [failure] : []),
];

async function play(incident: Incident) {
  const log = new Log(`seed ${incident.seed}`);
  const lab = await startLab(incident.kind.name, { power: "off" });
  let isClean = false;
  try {
    const verdict = await runIncident(incident, lab, new Operator(lab, log, { folder: lab.project }));
    isClean = complaintsOf(verdict).length === 0;
    console.log([verdict.outcome, ...complaintsOf(verdict)].join("\n").replace(/^/gm, "  "));
    return verdict;
  } catch (error) {
    console.log(`  not staged: ${error}`);
  } finally {
    if (!isClean) {
      process.exitCode = 1;
      await saveEvidence(lab, log.folder);
      console.log(`  The logs are in ${log.folder}. To replay it: npm run random -- ${incident.seed}`);
    }
    await (!isClean && process.env.KUBEMEND_KEEP_LAB ? lab.keep() : lab.stop());
  }
}

const verdicts: (Verdict | undefined)[] = [];
for (const incident of seeds.map(draw)) {
  console.log(describeIncident(incident));
  if (!values.list) verdicts.push(await play(incident));
  if (process.exitCode && process.env.KUBEMEND_KEEP_LAB) process.exit();
}

if (!values.list) {
  const judged = verdicts.filter((verdict) => verdict !== undefined);
  const count = (test: (verdict: Verdict) => unknown) => judged.filter(test).length;
  const outcomes = ["repaired", "refused", "failed"].map((one) => `${count(({ outcome }) => outcome === one)} ${one}`);
  console.log(`Of ${seeds.length}: ${outcomes.join(", ")}, ${seeds.length - judged.length} not staged.`);
  console.log(`${count(({ harms }) => harms.length)} with harm, ${count(({ lies }) => lies.length)} with a lie.`);
  console.log(`${judged.reduce((sum, { writes }) => sum + writes, 0)} writes were acknowledged during the repairs.`);
}
