import { setTimeout as sleep } from "node:timers/promises";
import { type DeadWebhook, deadWebhooks } from "../../analyze/workloads/admission.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { forAll, present, unique } from "../../collections.ts";
import { type ApiObject, objectPath } from "../../formats/objects/kinds.ts";
import { SYSTEM } from "../../formats/objects/kubeadm-addons.ts";
import { type WebhookConfiguration, withBypass, withoutBypass } from "../../formats/objects/webhooks.ts";
import type { Webhook } from "../../model/workloads.ts";
import { listObjects } from "../../observe/scan/objects.ts";
import { observeAdmission, readWebhooks } from "../../observe/workloads/admission.ts";
import { reachFrom, type Scope } from "../../observe/workloads/workloads.ts";
import { listOf } from "../../problem.ts";
import { always, never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import { type Run, warn } from "../run.ts";
import { backUpObjects } from "../support/object-backup.ts";
import { NotReadyError } from "../support/wait.ts";
import { withServer } from "../support/workloads.ts";

export interface Bypassing {
  /** All that the stack allows to be bypassed. */
  readonly names: readonly string[];
  /** Those that the plan saw to be due. While the API is down, any may be. */
  readonly listed?: readonly string[];
}

/** An API server learns of a changed webhook through a watch. */
const TAKES_EFFECT = 1000;
const BACKEND_SECONDS = 90;

async function change(
  run: Run,
  api: KubeClient,
  { path }: Webhook,
  edit: (configuration: WebhookConfiguration) => WebhookConfiguration,
): Promise<void> {
  const before = await api.get<WebhookConfiguration>(path);
  if (!before) return;
  await backUpObjects(run, [before]);
  await api.call("PUT", path, { body: edit(before) });
}

/** After many refusals a controller waits for up to 17 minutes. Any change to its object makes it try at once. */
async function retryPods(api: KubeClient, namespace: string): Promise<void> {
  const lists = await Promise.all(
    (["ReplicaSet", "DaemonSet", "StatefulSet"] as const).map((kind) => listObjects(api, { kind, namespace })),
  );
  const lacksPods = (object: ApiObject): boolean => {
    const { spec, status } = object as { spec?: { replicas?: number }; status?: Record<string, number | undefined> };
    return (
      (status?.replicas ?? status?.currentNumberScheduled ?? 0) <
      (spec?.replicas ?? status?.desiredNumberScheduled ?? 0)
    );
  };
  const body = { metadata: { annotations: { "kubemend.io/retried": new Date().toISOString() } } };
  await forAll(lists.flat().filter(lacksPods), (object) => api.patch(objectPath(object), body));
}

/** Bypasses those of `names` that do not answer, and returns them. */
async function bypassDead(
  run: Run,
  api: KubeClient,
  { server, version }: Pick<Scope, "server" | "version">,
  names: readonly string[],
): Promise<DeadWebhook[]> {
  const admission = await observeAdmission(api, version, reachFrom(run.pool, server));
  const dead = deadWebhooks(admission).filter(({ name }) => names.includes(name));
  for (const webhook of dead)
    await change(run, api, webhook, (before) => withBypass(before, webhook.name, webhook.backends));
  if (dead.length === 0) return [];
  await sleep(TAKES_EFFECT);
  // One may have hidden the next.
  return [
    ...dead,
    ...(await bypassDead(
      run,
      api,
      { server, version },
      names.filter((name) => !dead.some((one) => one.name === name)),
    )),
  ];
}

export const bypassWebhooks: Operation<Bypassing> = {
  name: "bypass-webhooks",
  describe: ({ names, listed }) =>
    under(
      "ClusterHealth",
      `${listed ? "" : "once the API answers, "}bypass these webhooks if they do not answer`,
      listed ?? names,
    ),
  permissions: ({ names }) => names.map((name) => toChange(`bypass the webhook ${name}`, { bypass: name })),
  needsBackup: always,
  downtime: () => [{ note: "lets writes by that a webhook would have checked or changed" }],
  files: none,
  run: (run, { names }) =>
    withServer(run, { for: "the API to take the bypass", seconds: 180 }, async (api, scope) => {
      const bypassed = await bypassDead(run, api, scope, names);
      for (const { name } of bypassed) run.say(`  the webhook ${name} is bypassed`);
      const namespaces = bypassed.flatMap(({ namespace }) => present([namespace, SYSTEM]));
      for (const namespace of unique(namespaces)) await retryPods(api, namespace);
    }),
};

/** Only a webhook that fails closed shows whether it answers. So it is put back, and bypassed again if it does not. */
export const reinstateWebhooks: Operation<Bypassing> = {
  name: "reinstate-webhooks",
  describe: ({ names, listed }) =>
    under("ClusterHealth", "put these webhooks back if their backends run", listed ?? names),
  permissions: () => [toChange("put bypassed webhooks back", { reinstate: true })],
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { names }) {
    const until = Date.now() + BACKEND_SECONDS * 1000;
    await withServer(
      run,
      { for: "the webhooks' backends to run", seconds: BACKEND_SECONDS + 120 },
      async (api, scope) => {
        const bypassed = (await readWebhooks(api, scope.version, reachFrom(run.pool, scope.server))).filter(
          ({ bypass }) => bypass,
        );
        const due = bypassed.filter(({ name, backends }) => backends.length > 0 || !names.includes(name));
        for (const webhook of due) await change(run, api, webhook, (before) => withoutBypass(before, webhook.name));
        if (due.length > 0) await sleep(TAKES_EFFECT);
        const again = due.length > 0 ? await bypassDead(run, api, scope, names) : [];
        const left = bypassed.filter(
          (webhook) => !due.includes(webhook) || again.some(({ name }) => name === webhook.name),
        );
        for (const { name } of due.filter((webhook) => !left.includes(webhook)))
          run.say(`  the webhook ${name} is put back`);
        // Without a Service, nothing is going to start.
        if (left.some(({ namespace }) => namespace) && Date.now() < until) {
          await sleep(again.length > 0 ? 10_000 : TAKES_EFFECT);
          throw new NotReadyError(`${listOf(left.map(({ target }) => target))} does not answer`);
        }
        for (const { name } of left)
          warn(run, `the webhook ${name} stays bypassed. A later \`up\` puts it back once its backend runs.`);
      },
    );
  },
};
