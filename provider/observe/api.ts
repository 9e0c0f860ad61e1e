import type * as coordination from "kubernetes-types/coordination/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import type * as policy from "kubernetes-types/policy/v1.js";
import { configMapPath, type KubeClient } from "../clients/kubernetes.ts";
import { present, unique } from "../collections.ts";
import { parseAddress } from "../formats/address.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { ConfigMap, KubeObject } from "../formats/objects/kinds.ts";
import { formatTaint } from "../formats/taint.ts";
import { atLeast } from "../formats/version.ts";
import type { ApiState, Leader, NodeState, PodAtRisk } from "../model/api.ts";
import { CONTROLLERS } from "../model/component.ts";
import type { Layout } from "../model/layout.ts";
import { runsKubelet, type Spec } from "../spec/spec.ts";
import { observeServingRequests } from "./serving-requests.ts";

/** Every object that the API serves has a name. */
type Served<Resource> = KubeObject & Omit<Resource, "metadata">;

export type NodeObject = Served<core.Node>;
export type Lease = Served<coordination.Lease>;
export type Pod = Served<core.Pod>;
type Budget = Served<policy.PodDisruptionBudget> & { spec: policy.PodDisruptionBudgetSpec };

export function leasesIn(namespace: string): string {
  return `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
}

export function policyVersion(kubernetes: string): string {
  return atLeast(kubernetes, 1, 22) ? "policy/v1" : "policy/v1beta1";
}

/** Whether a drain has to evict this pod. */
export function isEvictable({ metadata, status }: Pod): boolean {
  const bound = metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node");
  const finished = ["Succeeded", "Failed"].includes(status?.phase ?? "");
  return !bound && !finished && !metadata.annotations?.["kubernetes.io/config.mirror"];
}

/** The pods that no controller makes again, and those whose volumes go with them. */
export function atRisk(pods: readonly Pod[]): PodAtRisk[] {
  return pods
    .filter((pod) => isEvictable(pod) && !pod.metadata.deletionTimestamp)
    .map(({ metadata: { namespace, name, uid = "", ownerReferences = [] }, spec }) => ({
      node: spec?.nodeName ?? "",
      name: `${namespace}/${name}`,
      uid,
      unmanaged: !ownerReferences.some(({ controller }) => controller),
      volumes: (spec?.volumes ?? []).filter((one) => one.emptyDir ?? one.ephemeral).map((one) => one.name),
    }))
    .filter(({ unmanaged, volumes }) => unmanaged || volumes.length > 0);
}

export function podsOn(api: KubeClient, node: string): Promise<Pod[]> {
  return api.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${node}` });
}

export function toNodeState({ metadata, spec, status }: NodeObject): NodeState {
  const labels = metadata.labels ?? {};
  const internal = (status?.addresses ?? []).filter(({ type }) => type === "InternalIP");
  return {
    name: metadata.name,
    labels,
    addresses: present(internal.map(({ address }) => parseAddress(address))),
    ready: status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false,
    readiness: status?.conditions?.find(({ type }) => type === "Ready")?.message,
    createdAt: Date.parse(metadata.creationTimestamp ?? "") || undefined,
    annotations: Object.fromEntries(
      Object.entries(metadata.annotations ?? {}).filter(([key]) => key.endsWith("/cri-socket")),
    ),
    unschedulable: spec?.unschedulable,
    master:
      labels["kubernetes.io/role"] === "master" ||
      ["control-plane", "master"].some((role) => `node-role.kubernetes.io/${role}` in labels),
    taints: (spec?.taints ?? []).map(formatTaint),
  };
}

/** Before Leases, the leader wrote the same record into an annotation of an Endpoints object or a ConfigMap. */
export async function readLeaders(api: KubeClient): Promise<Leader[]> {
  const leaders = CONTROLLERS.map(async (component) => {
    const lease = await api.get<Lease>(`${leasesIn("kube-system")}/${component}`);
    const annotationOn = async (kind: string): Promise<string | undefined> =>
      (await api.get<KubeObject>(`/api/v1/namespaces/kube-system/${kind}/${component}`))?.metadata.annotations?.[
        "control-plane.alpha.kubernetes.io/leader"
      ];
    const annotation = lease ? undefined : ((await annotationOn("endpoints")) ?? (await annotationOn("configmaps")));
    const record = annotation ? (JSON.parse(annotation) as Lease["spec"]) : lease?.spec;
    const hostname = record?.holderIdentity?.replace(/_[^_]*$/, "").toLowerCase();
    const { renewTime = "", leaseDurationSeconds } = record ?? {};
    return hostname ? { component, hostname, renewedAt: Date.parse(renewTime), leaseDurationSeconds } : undefined;
  });
  return present(await Promise.all(leaders));
}

function selectorText({ matchLabels = {}, matchExpressions = [] }: NonNullable<Budget["spec"]["selector"]>): string {
  const terms = matchExpressions.map(({ key, operator, values }) =>
    values?.length ? `${key} ${operator.toLowerCase()} (${values.join(",")})` : operator === "Exists" ? key : `!${key}`,
  );
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...terms].join(",");
}

export async function exhaustedBudgets(api: KubeClient, version: string): Promise<ApiState["exhaustedBudgets"]> {
  const budgets = await api.list<Budget>(`/apis/${policyVersion(version)}/poddisruptionbudgets`);
  const exhausted = budgets.filter(({ spec, status }) => spec.selector && status?.disruptionsAllowed === 0);
  return Promise.all(
    exhausted.map(async ({ metadata: { namespace, name }, spec }) => {
      const labelSelector = selectorText(spec.selector ?? {});
      const pods = await api.list<Pod>(`/api/v1/namespaces/${namespace}/pods`, { labelSelector });
      const running = pods.filter((pod) => isEvictable(pod) && pod.status?.phase === "Running");
      return { name: `${namespace}/${name}`, nodes: unique(present(running.map((pod) => pod.spec?.nodeName))) };
    }),
  );
}

/** Of the registered nodes that may stop working, as far as the stack and the ledger tell. */
export async function observePodsAtRisk(
  api: KubeClient,
  registered: readonly NodeState[],
  spec: Spec,
  ledger?: Ledger,
): Promise<PodAtRisk[]> {
  const wasWorker = (name: string): boolean => ledger?.nodes[name]?.roles.includes("worker") ?? false;
  const leaving = spec.nodes
    .filter((node) => !node.roles.includes("worker") && (!runsKubelet(node) || wasWorker(node.name)))
    .filter(({ name }) => registered.some((node) => node.name === name));
  return atRisk((await Promise.all(leaving.map(({ name }) => podsOn(api, name)))).flat());
}

export async function observeApi(
  api: KubeClient,
  distro: Layout,
  mayDrain: boolean,
): Promise<Omit<ApiState, "server">> {
  const asked = api.version();
  const [version, nodes, leaders, configMaps, servingRequests, budgets] = await Promise.all([
    asked,
    api.list<NodeObject>("/api/v1/nodes"),
    readLeaders(api),
    Promise.all(distro.storedConfiguration.map((stored) => api.get<ConfigMap>(configMapPath(stored)))),
    asked.then((version) => observeServingRequests(api, version)),
    mayDrain ? asked.then((version) => exhaustedBudgets(api, version)) : [],
  ]);
  return {
    version,
    leaders,
    nodes: nodes.map(toNodeState),
    configMaps: present(configMaps),
    servingRequests,
    exhaustedBudgets: budgets,
  };
}
