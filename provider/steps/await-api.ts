import type { Run } from "../operations/run.ts";
import { freeDeadLeases } from "../operations/support/leases.ts";
import { waitFor } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";

/** Only waits. Another restart would not hurry a kubelet that is slow to start or is pulling an image. */
export async function awaitApi(run: Run, { node }: Pick<StepOf<"await-api">, "node">): Promise<void> {
  const wait = { for: `the API server on ${node} to be ready`, seconds: 300, logOf: [node, "kube-apiserver"] } as const;
  await waitFor(run, wait, () =>
    run.fleet.withApi(node, async (api) => {
      await api.assertReady();
      await freeDeadLeases(run, api);
    }),
  );
}
