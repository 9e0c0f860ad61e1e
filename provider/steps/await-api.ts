import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { freeDeadLeases } from "../run/leases.ts";
import { waitFor } from "../run/wait.ts";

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
