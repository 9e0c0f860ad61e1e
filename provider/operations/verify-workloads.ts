import { setTimeout as sleep } from "node:timers/promises";
import { judgeWorkloads } from "../analyze/workloads/judge.ts";
import type { Verdict } from "../analyze/workloads/verdict.ts";
import { readReadyAddresses } from "../observe/workloads/backends.ts";
import { readWorkloads } from "../observe/workloads/workloads.ts";
import { describeProblem, PermanentError } from "../problem.ts";
import { withRole } from "../spec/spec.ts";
import type { Run } from "./run.ts";
import { withApi } from "./support/cluster.ts";
import { ensure, NotReadyError } from "./support/wait.ts";
import { withServer } from "./support/workloads.ts";

const SECONDS = { afterChange: 150, known: 45, unchanged: 10, lease: 45 };
/** After an outage of the API, kube-proxy backs off for up to two minutes. Until then it may send some calls to pods that are gone. */
const CALLS_AFTER_CHANGE = 16;

/**
 * An API server that is gone stays behind the Service `kubernetes` until its lease ends, and a call to that then fails by
 * chance. An address that outlasts this wait has no lease, and is left to the calls.
 */
export async function awaitServiceOfMasters(run: Run): Promise<void> {
  const { ledger, spec } = run;
  const masters = withRole(spec, "control-plane").map(({ address }) => address);
  const former = (ledger?.moves ?? [])
    .flatMap(({ map, left }) => [...Object.keys(map), ...left.map(({ address }) => address)])
    .filter((address) => !masters.includes(address));
  if (former.length === 0) return;
  const started = Date.now();
  const wait = { for: "the Service kubernetes to lose its old addresses", seconds: 4 * SECONDS.lease };
  await withApi(run, wait, async (api) => {
    const backends = await readReadyAddresses(api, await api.version(), "default", "kubernetes");
    const old = backends.find(({ address }) => former.includes(address));
    ensure(!old || Date.now() - started > SECONDS.lease * 1000, `it still has ${old?.address}`);
  });
}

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
    const workloads = await readWorkloads(pool, { ...scope, times: changed ? CALLS_AFTER_CHANGE : 1 });
    const verdict = judgeWorkloads(spec, { ...observed, hosts, workloads });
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
