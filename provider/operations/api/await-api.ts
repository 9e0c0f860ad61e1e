import { never, none, onNode, type Operation } from "../operation.ts";
import { freeDeadLeases, freeMasterLease } from "../support/leases.ts";
import { waitFor } from "../support/wait.ts";

export interface AwaitApi {
  readonly node: string;
}

/** It restarts nothing. Another restart would not hurry a kubelet that is slow to start or is pulling an image. */
export const awaitApi: Operation<AwaitApi> = {
  name: "await-api",
  describe: ({ node }, cluster) => onNode(cluster, node, "control-plane", "wait until its API server is ready"),
  permissions: none,
  needsBackup: never,
  downtime: ({ node }) => [{ node, awaits: ["kube-apiserver"] }],
  files: none,
  async run(run, { node }) {
    const wait = {
      for: `the API server on ${node} to be ready`,
      seconds: 300,
      logOf: [node, "kube-apiserver"],
    } as const;
    await freeMasterLease(run, node);
    await waitFor(run, wait, () =>
      run.pool.withApi(node, async (api) => {
        await api.assertReady();
        await freeDeadLeases(run, api);
      }),
    );
  },
};
