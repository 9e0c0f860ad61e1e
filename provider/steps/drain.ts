import { ApiError, type KubeClient, nodePath } from "../clients/kubernetes.ts";
import type { StepOf } from "../plan/step.ts";
import { withApi } from "../run/cluster.ts";
import type { Run } from "../run/context.ts";
import { ensure } from "../run/wait.ts";
import { exhaustedBudgets, isEvictable, type NodeObject, type Pod, policyVersion, toNodeFacts } from "../survey/api.ts";

const TOO_MANY_REQUESTS = 429;

/** Returns whether a disruption budget stood in the way. */
async function evict(
  api: KubeClient,
  { metadata: { namespace, name } }: Pod,
  version: string,
  override: boolean,
): Promise<boolean> {
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  try {
    const body = { apiVersion: policyVersion(version), kind: "Eviction", metadata: { namespace, name } };
    await api.call("POST", `${path}/eviction`, { body });
  } catch (error) {
    if (!(error instanceof ApiError) || ![404, TOO_MANY_REQUESTS].includes(error.status)) throw error;
    if (error.status === TOO_MANY_REQUESTS && !override) return true;
    await api.delete(path);
  }
  return false;
}

export async function drain(run: Run, { node, reachable, stays }: StepOf<"drain">): Promise<void> {
  const override = run.spec.nodes.some(({ name, ignoreDisruptionBudgets }) => name === node && ignoreDisruptionBudgets);
  // Pods that tolerate a master's taint may come back, so only those that were there at the start count.
  let original: (string | undefined)[] | undefined;
  await withApi(run, { for: `the pods of ${node} to leave`, seconds: 600 }, async (api) => {
    const object = await api.get<NodeObject>(nodePath(node));
    if (!object) return;
    if (!stays && !original) await api.call("PATCH", nodePath(node), { body: { spec: { unschedulable: true } } });
    const present = (await api.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${node}` })).filter(
      isEvictable,
    );
    original ??= present.map(({ metadata }) => metadata.uid);
    const pods = present.filter(({ metadata }) => original?.includes(metadata.uid));
    const version = await api.version();
    const fresh = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
    if ((await Promise.all(fresh.map((pod) => evict(api, pod, version, override)))).includes(true)) {
      const budgets = (await exhaustedBudgets(api, version)).filter(({ nodes }) => nodes.includes(node));
      const names = budgets.map(({ name }) => name).join(", ");
      ensure(
        false,
        `the PodDisruptionBudget ${names} allows no eviction; \`ignoreDisruptionBudgets: true\` on the node overrides it`,
      );
    }
    // Only a working kubelet confirms that a pod has ended.
    const confirms = reachable && toNodeFacts(object).ready;
    ensure(
      !confirms || pods.length === 0,
      `${pods.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).join(", ")} still there`,
    );
  });
}
