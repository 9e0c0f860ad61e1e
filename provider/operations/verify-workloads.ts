import { setTimeout as sleep } from "node:timers/promises";
import { judgeWorkloads } from "../analyze/workloads/judge.ts";
import type { Verdict } from "../analyze/workloads/verdict.ts";
import { readWorkloads } from "../observe/workloads/workloads.ts";
import { describeProblem, PermanentError } from "../problem.ts";
import type { Run } from "./run.ts";
import { NotReadyError } from "./support/wait.ts";
import { withServer } from "./support/workloads.ts";

const SECONDS = { afterChange: 150, known: 45, unchanged: 10 };

/**
 * Waits until pods would be admitted and can talk, and returns what is left. It rejects for a webhook, and for a failure
 * that the plan had not seen: the repair may be its cause. The others were there before, and no step was to mend them.
 */
export async function verifyWorkloads(run: Run, changed: boolean): Promise<Verdict> {
  const { spec, observed, pool, trusted } = run;
  const before = judgeWorkloads(spec, observed).failures.map(({ check }) => check);
  const hosts = Object.fromEntries(trusted.map((name) => [name, pool.host(name)]));
  const started = Date.now();
  const wait = { for: "pods to be admitted, and Services, DNS and pods to answer", seconds: 2 * SECONDS.afterChange };
  return withServer(run, wait, async (_, scope) => {
    const verdict = judgeWorkloads(spec, { ...observed, hosts, workloads: await readWorkloads(pool, scope) });
    const [first] = [...verdict.failures, ...verdict.unchecked.filter(({ failed }) => failed)];
    if (!first) return verdict;
    const fatal = verdict.failures.filter(({ check }) => check === "admission" || !before.includes(check));
    const seconds = changed ? (fatal.length > 0 ? SECONDS.afterChange : SECONDS.known) : SECONDS.unchanged;
    if (Date.now() - started < seconds * 1000 && !fatal.some(({ isLasting }) => isLasting)) {
      await sleep(500);
      throw new NotReadyError(first.found);
    }
    if (fatal.length === 0) return verdict;
    throw new PermanentError(
      ["The cluster does not work yet.", ...fatal.map((one) => `- ${describeProblem(one)}`)].join("\n"),
    );
  });
}
