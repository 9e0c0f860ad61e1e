import type { KubeClient } from "../../clients/kubernetes.ts";
import type { Scope } from "../../observe/workloads/workloads.ts";
import { runsKubelet } from "../../spec/spec.ts";
import type { Run } from "../run.ts";
import { withApi } from "./cluster.ts";
import type { Wait } from "./wait.ts";

/** Waits for a ready API server, and reads through it what pods need. */
export function withServer<T>(run: Run, wait: Wait, use: (api: KubeClient, scope: Scope) => Promise<T>): Promise<T> {
  const hosts = run.spec.nodes
    .filter((node) => runsKubelet(node) && run.trusted.includes(node.name))
    .map(({ name }) => run.pool.host(name))
    .filter(({ components }) => components.kubelet);
  return withApi(run, wait, async (api, server) =>
    use(api, { server, version: await api.version(), distro: run.observed.distro, hosts, isWhole: true }),
  );
}
