import { isDeepStrictEqual } from "node:util";
import { configMapPath, KubeClient } from "../../clients/kubernetes.ts";
import { type ConfigMap, type KubeObject, objectPath } from "../../formats/objects/kinds.ts";
import { listObjects } from "../../observe/scan/objects.ts";
import { authorityUntil, withAuthority } from "../files/render.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import { type Run, warn } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObject } from "../support/object-backup.ts";
import { ensure } from "../support/wait.ts";
import { restartReaders } from "./rewrite-configuration.ts";

export interface PublishAuthority {
  readonly authority: string;
  readonly path: string;
  readonly notAfter: number;
}

const PURPOSE = "put the extended CA into the API's objects";

/** The kinds that hold a CA as `caBundle`. Kubernetes itself updates kube-root-ca.crt and service accounts' Secrets. */
const WITH_BUNDLES = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService"] as const;

function withBundles(object: KubeObject, next: string): KubeObject {
  const follow = (key: string, value: unknown): unknown =>
    key === "caBundle" && typeof value === "string" ? btoa(withAuthority(atob(value), next)) : value;
  return JSON.parse(JSON.stringify(object), follow) as KubeObject;
}

async function put(
  run: Run,
  api: KubeClient,
  path: string,
  kind: string,
  before: KubeObject,
  after: KubeObject,
): Promise<void> {
  if (isDeepStrictEqual(before, after)) return;
  await backUpObject(run, kind.toLowerCase(), before);
  await api.call("PUT", path, { body: after });
  run.say(`  rewrote ${kind} ${before.metadata.name}`);
}

async function publish(run: Run, api: KubeClient, next: string): Promise<void> {
  const { storedConfiguration } = run.observed.distro;
  for (const kind of WITH_BUNDLES) {
    for (const object of await listObjects(api, { kind }))
      await put(run, api, objectPath(object), kind, object, withBundles(object, next));
  }
  const published = await api.get<ConfigMap>(configMapPath({ namespace: "kube-system", name: "kube-root-ca.crt" }));
  const inPods = published?.data?.["ca.crt"] ?? "";
  ensure(withAuthority(inPods, next) === inPods, "the controller manager has yet to publish it for pods");
  for (const stored of storedConfiguration) await restartReaders(api, stored);
  // These come last, since it is by them that the next run tells that this step is still due.
  for (const path of storedConfiguration.map(configMapPath)) {
    const object = await api.get<ConfigMap>(path);
    const data = Object.entries(object?.data ?? {}).map(([key, value]) => [key, withAuthority(value, next)] as const);
    if (object?.data)
      await put(run, api, path, "ConfigMap", object, { ...object, data: Object.fromEntries(data) } as ConfigMap);
  }
}

export const publishAuthority: Operation<PublishAuthority> = {
  name: "publish-authority",
  describe: ({ path }) =>
    under("ClusterHealth", PURPOSE, [
      `${path}, in the stored configuration, webhooks and API services that have it; kube-proxy's pods restart`,
    ]),
  permissions: ({ authority }) => [toChange(PURPOSE, { publish: authority })],
  needsBackup: always,
  downtime: () => [{ note: "restarts kube-proxy's pods" }],
  files: none,
  async run(run, { authority, notAfter }) {
    const next = await authorityUntil(run, authority, notAfter);
    await withApi(run, { for: "the API to take the extended CA", seconds: 180 }, (api) => publish(run, api, next));
    warn(
      run,
      "pods that were started earlier, and kubeconfigs on other machines, hold the CA as it was. Restart the one, and copy the other again.",
    );
  },
};
