import { afterAll, test } from "vitest";
import { startLab, type Lab } from "../lab/lab.ts";
import { saveEvidence } from "./evidence.ts";
import { Log } from "./log.ts";
import { Operator } from "./operator.ts";

// The first scenario of a kind also builds it.
const TIMEOUT = 20 * 60_000;

interface Options {
  kind: string;
  power?: "on" | "off";
  /** Runs in CI. The others run under `npm run test:all`, or when their file is named. */
  main?: boolean;
  /** Takes over the cluster of the scenario before it, if that is of the same series and has passed. */
  series?: string;
}

interface Context {
  lab: Lab;
  operator: Operator;
  log: Log;
  /** Someone else, who has no stack yet. */
  newOperator: () => Operator;
}

let handedOn: { series: string; lab: Lab } | undefined;

async function takeOver(series?: string) {
  const last = handedOn;
  handedOn = undefined;
  if (last?.series === series) return last?.lab;
  await last?.lab.stop();
}

afterAll(() => takeOver().then(() => {}), 120_000);

/** A test that gets a fresh copy of a cluster. */
export function scenario(
  title: string,
  { kind, power, main, series }: Options,
  body: (context: Context) => Promise<void>,
) {
  const wanted = main || process.env.KUBEMEND_ALL_SCENARIOS;
  test.runIf(wanted)(title, { timeout: TIMEOUT }, async ({ task, onTestFinished }) => {
    const log = new Log(title);
    const lab = (await takeOver(series)) ?? (await startLab(kind, { power }));
    log.line(`The lab is up: ${kind}`);

    // A hook, because it also runs after a timeout.
    onTestFinished(async () => {
      const failed = task.result?.state === "fail";
      log.line(failed ? `Failed: ${task.result?.errors?.[0]?.message}` : "Passed");
      if (series && !failed) return void (handedOn = { series, lab });
      try {
        if (failed) await saveEvidence(lab, log.folder);
        if (failed) console.error(`The transcript and the hosts' logs are in ${log.folder}`);
      } finally {
        await (failed && process.env.KUBEMEND_KEEP_LAB ? lab.keep() : lab.stop());
      }
    }, 120_000);

    const newOperator = () => new Operator(lab, log);
    // Made on first use, in the folder that `npm run lab -- shell` opens.
    let operator: Operator | undefined;
    await body({
      lab,
      log,
      newOperator,
      get operator() {
        return (operator ??= new Operator(lab, log, { folder: lab.project }));
      },
    });
  });
}
