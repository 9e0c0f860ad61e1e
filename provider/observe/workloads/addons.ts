import type * as apps from "kubernetes-types/apps/v1.js";
import { configMapPath, type KubeClient } from "../../clients/kubernetes.ts";
import { present } from "../../collections.ts";
import type { WorkingAddons } from "../../formats/last-working.ts";
import { type ApiObject, collectionPath, type ConfigMap, type Kind, objectPath } from "../../formats/objects/kinds.ts";
import {
  ADDON_NAMES,
  type AddonName,
  asManifest,
  KUBEADM_ADDONS,
  type KubeadmAddon,
  SYSTEM,
} from "../../formats/objects/kubeadm-addons.ts";
import { readYaml, toUtf8 } from "../../formats/text.ts";
import type { IncompleteAddon } from "../../model/workloads.ts";
import { listObjects } from "../scan/objects.ts";

/** These serve Services themselves, or can. */
const SERVICE_PROXIES = /kube-router|antrea|ovn|loxilb/;

async function servicesOf(api: KubeClient, { app }: KubeadmAddon): Promise<ApiObject[]> {
  const services = await listObjects(api, { kind: "Service", namespace: SYSTEM });
  return services.filter(({ spec }) => (spec?.selector as Record<string, string> | undefined)?.["k8s-app"] === app);
}

export async function clusterConfigurationIn(api: KubeClient): Promise<Record<string, unknown> | undefined> {
  const stored = await api.get<ConfigMap>(configMapPath({ namespace: SYSTEM, name: "kubeadm-config" }));
  return readYaml(toUtf8(stored?.data?.ClusterConfiguration ?? ""));
}

async function proxyReplacement(api: KubeClient): Promise<string | undefined> {
  const [daemonSets, cilium, felix] = await Promise.all([
    listObjects(api, { kind: "DaemonSet" }),
    listObjects(api, { kind: "ConfigMap" }, { fieldSelector: "metadata.name=cilium-config" }),
    api.list<{ spec?: { bpfEnabled?: boolean } }>("/apis/crd.projectcalico.org/v1/felixconfigurations"),
  ]);
  if (cilium.some(({ data }) => !/^(false|disabled|)$/.test(data?.["kube-proxy-replacement"] ?? ""))) return "Cilium";
  if (felix.some(({ spec }) => spec?.bpfEnabled)) return "Calico's eBPF data plane";
  return daemonSets.map(({ metadata }) => metadata.name).find((name) => SERVICE_PROXIES.test(name));
}

async function replacementOf(api: KubeClient, name: AddonName): Promise<string | undefined> {
  const { app, setting } = KUBEADM_ADDONS[name];
  const [configuration, ...workloads] = await Promise.all([
    clusterConfigurationIn(api),
    ...(["DaemonSet", "Deployment"] as const).map((kind) =>
      api.list<apps.Deployment>(collectionPath({ kind, namespace: SYSTEM })),
    ),
  ]);
  if ((configuration?.[setting] as { disabled?: boolean } | undefined)?.disabled)
    return `${setting}.disabled in kubeadm-config`;
  const other = workloads.flat().find(({ spec }) => spec?.template.metadata?.labels?.["k8s-app"] === app);
  return other?.metadata?.name ?? (name === "kube-proxy" ? proxyReplacement(api) : undefined);
}

async function readAddon(api: KubeClient, name: AddonName): Promise<IncompleteAddon[]> {
  const addon = KUBEADM_ADDONS[name];
  const metadata = { namespace: SYSTEM, name };
  const [workload, settings, services] = await Promise.all([
    api.get<apps.Deployment>(objectPath({ kind: addon.workload, metadata })),
    api.get(configMapPath(metadata)),
    name === "coredns" ? servicesOf(api, addon) : undefined,
  ]);
  const needsSettings =
    !workload || workload.spec?.template.spec?.volumes?.some(({ configMap }) => configMap?.name === name);
  const missing = present<Kind>([
    workload ? undefined : addon.workload,
    needsSettings && !settings ? "ConfigMap" : undefined,
    services?.length === 0 ? "Service" : undefined,
  ]);
  return missing.length > 0
    ? [{ name, missing, replacedBy: workload ? undefined : await replacementOf(api, name) }]
    : [];
}

export async function observeAddons(api: KubeClient): Promise<IncompleteAddon[]> {
  return (await Promise.all(ADDON_NAMES.map((name) => readAddon(api, name)))).flat();
}

/** By add-on, the objects that would make it again. One without its workload is left out. */
export async function readManifests(api: KubeClient): Promise<WorkingAddons["addons"]> {
  const all = ADDON_NAMES.map(async (name) => {
    const addon = KUBEADM_ADDONS[name];
    const named = addon.objects.map((one) => api.get<ApiObject>(objectPath(one)));
    const [services, ...objects] = await Promise.all([servicesOf(api, addon), ...named]);
    return objects.at(-1) ? [[name, [...present(objects), ...services].map(asManifest)] as const] : [];
  });
  return Object.fromEntries((await Promise.all(all)).flat());
}
