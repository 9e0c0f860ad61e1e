import type * as core from "kubernetes-types/core/v1.js";
import { ApiError, type KubeClient } from "../../clients/kubernetes.ts";
import { present, unique } from "../../collections.ts";
import { joinHostPort, splitHostPort } from "../../formats/address.ts";
import { errorIn } from "../../formats/log-errors.ts";
import { type Collection, collectionPath, type KubeObject, objectPath } from "../../formats/objects/kinds.ts";
import { SYSTEM } from "../../formats/objects/kubeadm-addons.ts";
import {
  bypassesOf,
  failedWebhookIn,
  neededResourcesOf,
  type WebhookConfiguration,
  type WebhookEntry,
} from "../../formats/objects/webhooks.ts";
import { atLeast } from "../../formats/version.ts";
import type { Admission, DryRun, Webhook } from "../../model/workloads.ts";
import { messageOf } from "../../problem.ts";
import { reasonOf } from "../retry.ts";
import { listObjects } from "../scan/objects.ts";
import { readReadyAddresses } from "./backends.ts";

/** Whether the API server's host can connect to an address. */
export type Reach = (host: string, port: number) => Promise<boolean>;

// A webhook may take 30.
const DRY_RUN_SECONDS = 35;
const LIMITS = { cpu: "1m", memory: "8Mi" };

/** Meets the restricted Pod Security Standard and the usual policies. It is never stored, so its image is never pulled. */
const POD = {
  metadata: { generateName: "kubemend-dry-run-" },
  spec: {
    automountServiceAccountToken: false,
    securityContext: { runAsNonRoot: true, runAsUser: 65535, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "pause",
        image: "registry.k8s.io/pause:3.10",
        resources: { limits: LIMITS, requests: LIMITS },
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      },
    ],
  },
};

/** Where repairs change objects. A dry run changes the first of each. */
const CHANGED: Readonly<Record<string, Collection>> = {
  nodes: { kind: "Node" },
  configmaps: { kind: "ConfigMap", namespace: SYSTEM },
  daemonsets: { kind: "DaemonSet", namespace: SYSTEM },
  deployments: { kind: "Deployment", namespace: SYSTEM },
};

async function backendsOf(
  api: KubeClient,
  version: string,
  reach: Reach,
  { clientConfig: { service, url = "" } }: WebhookEntry,
): Promise<Pick<Webhook, "target" | "namespace" | "backends">> {
  if (!service) {
    const { host = "", port = 443 } = splitHostPort(url) ?? {};
    const target = joinHostPort(host, port);
    // Only a clear no counts against it. The dry run judges the rest.
    return { target, backends: (await reach(host, port).catch(() => true)) ? [target] : [] };
  }
  const { namespace, name } = service;
  const [found, backends] = await Promise.all([
    api.get<core.Service>(objectPath({ kind: "Service", metadata: service })),
    readReadyAddresses(api, version, namespace, name),
  ]);
  const named = [...backends.map(({ uid, address }) => uid ?? address), ...present([found?.spec?.externalName])];
  return { target: `${namespace}/${name}`, namespace: found && namespace, backends: found ? unique(named) : [] };
}

export async function readWebhooks(api: KubeClient, version: string, reach: Reach): Promise<Webhook[]> {
  const apiVersion = `admissionregistration.k8s.io/${atLeast(version, 1, 16) ? "v1" : "v1beta1"}`;
  const kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] as const;
  const lists = await Promise.all(kinds.map((kind) => listObjects(api, { kind, apiVersion })));
  const webhooks = lists.flat().flatMap((configuration: WebhookConfiguration) =>
    (configuration.webhooks ?? []).flatMap((entry) => {
      const { name, failurePolicy } = entry;
      const [bypass, resources] = [bypassesOf(configuration)[name], neededResourcesOf(entry)];
      if (!bypass && (failurePolicy !== "Fail" || resources.length === 0)) return [];
      const path = objectPath(configuration);
      return backendsOf(api, version, reach, entry).then((found) => ({ name, path, resources, bypass, ...found }));
    }),
  );
  return Promise.all(webhooks);
}

async function dryRun(api: KubeClient, resource: string): Promise<DryRun> {
  const send = (method: string, path: string, body: object): Promise<string> =>
    api.call(method, `${path}?dryRun=All`, { body, seconds: DRY_RUN_SECONDS });
  const change = async (collection: Collection): Promise<void> => {
    const [first] =
      (await api.get<{ items: KubeObject[] | null }>(`${collectionPath(collection)}?limit=1`))?.items ?? [];
    const body = { metadata: { annotations: { "kubemend.io/dry-run": "" } } };
    if (first) await send("PATCH", objectPath({ ...collection, metadata: first.metadata }), body);
  };
  try {
    const collection = CHANGED[resource];
    await (collection ? change(collection) : send("POST", collectionPath({ kind: "Pod", namespace: "default" }), POD));
    return { resource, outcome: "admitted", said: "" };
  } catch (error) {
    const said = reasonOf(error).replace(/^\w+ \S+ answered \d+: (Internal error occurred: )?/, "");
    const failed = failedWebhookIn(messageOf(error));
    if (failed) return { resource, outcome: "blocked", ...failed };
    const isDenied =
      error instanceof ApiError && (/admission webhook/.test(said) || [400, 403, 422].includes(error.status));
    return { resource, outcome: isDenied ? "denied" : "unknown", said: errorIn(said) };
  }
}

/** Writes nothing. A server before 1.13 might take a dry run for a real write, so it gets none. */
export async function observeAdmission(api: KubeClient, version: string, reach: Reach): Promise<Admission> {
  const reading = readWebhooks(api, version, reach);
  if (!atLeast(version, 1, 13)) return { webhooks: await reading, dryRuns: [] };
  const confirmed = async (resource: string): Promise<DryRun> => {
    const first = await dryRun(api, resource);
    const isPlain = (await reading).some(({ name, backends }) => name === first.webhook && backends.length === 0);
    return isPlain || ["admitted", "denied"].includes(first.outcome) ? first : dryRun(api, resource);
  };
  const changes = reading.then((webhooks) =>
    Promise.all(unique(webhooks.flatMap(({ resources }) => resources.filter((one) => one in CHANGED))).map(confirmed)),
  );
  const [webhooks, pod, others] = await Promise.all([reading, confirmed("pods"), changes]);
  return { webhooks, dryRuns: [pod, ...others] };
}
