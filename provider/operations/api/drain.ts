import { describeLoss, unacceptedLoss } from "../../analyze/consent.ts";
import { ApiError, type KubeClient, nodePath } from "../../clients/kubernetes.ts";
import type { PodAtRisk } from "../../model/api.ts";
import {
  atRisk,
  exhaustedBudgets,
  isEvictable,
  type NodeObject,
  type Pod,
  podsOn,
  policyVersion,
  toNodeState,
} from "../../observe/api.ts";
import { describeProblem, PermanentError } from "../../problem.ts";
import type { Spec } from "../../spec/spec.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { ensure } from "../support/wait.ts";

export interface Drain {
  readonly node: string;
  readonly reachable: boolean;
  readonly cordon: readonly string[];
}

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

function overridesBudgets({ nodes }: Spec, node: string): boolean {
  return nodes.some(({ name, ignoreDisruptionBudgets }) => name === node && ignoreDisruptionBudgets);
}

function assertAccepted(run: Run, pods: readonly PodAtRisk[]): void {
  const [problem] = unacceptedLoss(run.spec, pods);
  if (problem) throw new PermanentError(describeProblem(problem));
}

export const drain: Operation<Drain> = {
  name: "drain",
  describe({ node, cordon }, cluster) {
    const { spec, observed } = cluster;
    const budgets = overridesBudgets(spec, node) ? "overriding disruption budgets" : "within their disruption budgets";
    const doomed = (observed.api?.podsAtRisk ?? []).filter((pod) => pod.node === node);
    return onNode(cluster, node, "kubelet", `evict its pods, ${budgets}`, [
      ...cordon.filter((name) => name !== node).map((name) => `cordon ${name} too`),
      ...doomed.map((pod) => `destroy ${describeLoss(pod)}`),
      ...(observed.api ? [] : ["stop at a pod without a controller or with local data, unless its loss is accepted"]),
    ]);
  },
  permissions: ({ node }) => [toRemove(`evict the pods of ${node}`, { drain: node })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ note: `evicts the pods of ${node}` }],
  files: none,
  async run(run, { node, reachable, cordon }) {
    const override = overridesBudgets(run.spec, node);
    // Pods that tolerate a master's taint may come back, so only those that were there at the start count.
    let original: (string | undefined)[] | undefined;
    await withApi(run, { for: `the pods of ${node} to leave`, seconds: 600 }, async (api) => {
      const object = await api.get<NodeObject>(nodePath(node));
      if (!object) return;
      const evictable = async (): Promise<Pod[]> => (await podsOn(api, node)).filter(isEvictable);
      if (!original) {
        // Asked before the cordon, so that a refusal changes nothing, and again below for a pod that came in between.
        assertAccepted(run, atRisk(await evictable()));
        for (const name of cordon)
          if (await api.get(nodePath(name)))
            await api.call("PATCH", nodePath(name), { body: { spec: { unschedulable: true } } });
      }
      const present = await evictable();
      original ??= present.map(({ metadata }) => metadata.uid);
      const pods = present.filter(({ metadata }) => original?.includes(metadata.uid));
      // A pod that came later is not evicted, but goes with its Node.
      const isDoomed = ({ uid, unmanaged }: PodAtRisk): boolean =>
        original?.includes(uid) || (unmanaged && cordon.includes(node));
      assertAccepted(run, atRisk(present).filter(isDoomed));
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
      const confirms = reachable && toNodeState(object).ready;
      ensure(
        !confirms || pods.length === 0,
        `${pods.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).join(", ")} still there`,
      );
    });
  },
};
