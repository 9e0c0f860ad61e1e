import { FIND_PROCESSES, restartAround } from "../clients/services.ts";
import { sh } from "../clients/shell.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { freeDeadLeases } from "../run/leases.ts";
import { waitFor } from "../run/wait.ts";

const GRACE = 10_000;

/** An API server that started before etcd had a quorum has given up, and sits in the kubelet's back-off. */
async function reviveIfGone(run: Run, node: string): Promise<void> {
  const key = `${node} kube-apiserver`;
  const apiServer = run.fleet.host(node).components["kube-apiserver"];
  if (!apiServer || Date.now() - (run.stoppedAt.get(key) ?? 0) < GRACE) return;
  const connection = run.fleet.connection(node);
  if (await connection.run(sh`${[FIND_PROCESSES, sh`pids kube-apiserver`]}`)) return;
  await connection.run(restartAround([apiServer], sh``));
  run.stoppedAt.set(key, Date.now());
}

export async function awaitApi(run: Run, { node }: Pick<StepOf<"await-api">, "node">): Promise<void> {
  const wait = { for: `the API server on ${node} to be ready`, seconds: 300, logOf: [node, "kube-apiserver"] } as const;
  let lookedAt = 0;
  await waitFor(run, wait, async () => {
    try {
      await run.fleet.withApi(node, async (api) => {
        await api.assertReady();
        await freeDeadLeases(run, api);
      });
    } catch (error) {
      if (Date.now() - lookedAt > 2000) await reviveIfGone(run, node).finally(() => (lookedAt = Date.now()));
      throw error;
    }
  });
}
