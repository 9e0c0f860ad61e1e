import { isDeepStrictEqual } from "node:util";
import { configMapPath, type KubeClient } from "../../../clients/kubernetes.ts";
import type { Machine } from "../../../formats/balancer.ts";
import type { ConfigMap } from "../../../formats/objects/kinds.ts";
import { type ComponentName, serviceOf } from "../../../model/component.ts";
import type { Host } from "../../../model/host.ts";
import type { Pod } from "../../../observe/api.ts";
import type { FilePreview } from "../../../operations/file-preview.ts";
import { changeHost } from "../../../operations/files/write.ts";
import { always, none, onNode, type Operation, unlessWorker } from "../../../operations/operation.ts";
import { toChangeOn, toRemove } from "../../../operations/permission.ts";
import type { Run } from "../../../operations/run.ts";
import { withApi } from "../../../operations/support/cluster.ts";
import { backUpObject } from "../../../operations/support/object-backup.ts";
import { ensure, waitFor } from "../../../operations/support/wait.ts";
import { PermanentError } from "../../../problem.ts";
import { type KubeletArguments, kubeletArgumentsIn, withKubeletArguments, withMembers } from "../configs.ts";
import { MASTER_CONFIG, NODE_CONFIG, sysconfigOf } from "../layout.ts";
import { GROUP_KEY, GROUP_NAMESPACE } from "../observe.ts";

export interface SaveGroup {
  readonly node: string;
  readonly group: string;
  readonly base: string;
  readonly settings: KubeletArguments;
}

export interface DropGroup {
  readonly node: string;
  readonly group: string;
}

export interface SwitchGroup {
  readonly node: string;
  readonly group: string;
  readonly settings: KubeletArguments;
}

export interface ConfigureKubelet {
  readonly node: string;
  readonly settings: KubeletArguments;
}

export interface DialMembers {
  readonly node: string;
  readonly members: readonly Machine[];
  readonly gone: readonly Machine[];
}

const namespace = GROUP_NAMESPACE;

async function readGroup(api: KubeClient, name: string): Promise<Record<string, string>> {
  const data = (await api.get<ConfigMap>(configMapPath({ namespace, name })))?.data;
  if (!data) throw new PermanentError(`The node group ${name} is gone.`);
  return data;
}

function withGroup(sysconfig: string, group: string): string {
  return sysconfig.replace(/(?<=^BOOTSTRAP_CONFIG_NAME=).*/m, group);
}

function describeSettings(settings: KubeletArguments): string[] {
  return Object.entries(settings).map(([flag, values]) => `${flag}: ${values.join()}`);
}

/** A file that a playbook has yet to write cannot be shown. */
function previewEdit(preview: FilePreview, node: string, path: string, edit: (content: string) => string): void {
  if (preview.open(node, path).before !== undefined) preview.rewrite(node, path, edit);
}

/** Restarts `reader` only if the file changes. */
async function editFile(
  run: Run,
  node: string,
  path: string,
  edit: (content: string) => string,
  reader?: ComponentName,
): Promise<void> {
  const { files, components } = await run.pool.read(node);
  const [before, component] = [files[path]?.content, reader && components[reader]];
  ensure(before, `${node} has no ${path}.`);
  if (edit(before) === before) return;
  await changeHost(run, node, {
    writes: [{ path, content: edit(before) }],
    restart: component ? [serviceOf(component)] : [],
  });
}

export const saveGroup: Operation<SaveGroup> = {
  name: "save-group",
  describe: ({ node, group, base }, cluster) =>
    onNode(cluster, node, "kubelet", `make the node group ${group} from ${base}`),
  permissions: ({ node, group, base, settings }) => [
    toChangeOn(node, `make the node group ${group}`, { saveGroup: group, base, settings }),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files: none,
  run(run, { group: name, base, settings }) {
    return withApi(run, { for: `the API to take the node group ${name}`, seconds: 60 }, async (api) => {
      const path = configMapPath({ namespace, name });
      const [inherited, old] = await Promise.all([readGroup(api, base), api.get<ConfigMap>(path)]);
      const data = { ...inherited, [GROUP_KEY]: withKubeletArguments(inherited[GROUP_KEY] ?? "", settings) };
      if (old) await backUpObject(run, "configmap", old);
      await (old
        ? api.call("PUT", path, { body: { ...old, data } })
        : api.call("POST", `/api/v1/namespaces/${namespace}/configmaps`, { body: { metadata: { name }, data } }));
    });
  },
};

export const dropGroup: Operation<DropGroup> = {
  name: "drop-group",
  describe: ({ node, group }, cluster) => onNode(cluster, node, "host", `delete the node group ${group}`),
  permissions: ({ group }) => [toRemove(`delete the node group ${group}`, { dropGroup: group })],
  needsBackup: unlessWorker,
  downtime: none,
  files: none,
  run(run, { group: name }) {
    return withApi(run, { for: `the API to delete the node group ${name}`, seconds: 60 }, async (api) => {
      const old = await api.get<ConfigMap>(configMapPath({ namespace, name }));
      if (old) await backUpObject(run, "configmap", old);
      await api.delete(configMapPath({ namespace, name }));
    });
  },
};

/** node-config.yaml is left to the node's sync pod, which would undo an edit. It restarts the kubelet too. */
export const switchGroup: Operation<SwitchGroup> = {
  name: "switch-group",
  describe: ({ node, group, settings }, cluster) =>
    onNode(
      cluster,
      node,
      "kubelet",
      `have its kubelet run with the settings of the group ${group}`,
      describeSettings(settings),
    ),
  permissions: ({ node, group }) => [toChangeOn(node, `switch to the node group ${group}`, { switchGroup: group })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, restarts: ["kubelet"] }],
  files({ node, group }, preview, { observed }) {
    const host = observed.hosts[node];
    if (host) previewEdit(preview, node, sysconfigOf(host), (content) => withGroup(content, group));
  },
  async run(run, { node, group }) {
    const wait = { for: `${node} to take the settings of ${group}`, seconds: 400 };
    const wanted = kubeletArgumentsIn((await withApi(run, wait, (api) => readGroup(api, group)))[GROUP_KEY]);
    const hasThem = ({ files }: Host): boolean =>
      isDeepStrictEqual(kubeletArgumentsIn(files[NODE_CONFIG]?.content), wanted);
    const before = await run.pool.read(node);
    await editFile(run, node, sysconfigOf(before), (content) => withGroup(content, group));
    if (hasThem(before)) return;
    // A sync pod looks every three minutes, and at the file itself only when it starts.
    await withApi(run, wait, async (api) => {
      const pods = `/api/v1/namespaces/${namespace}/pods`;
      const own = await api.list<Pod>(pods, { labelSelector: "app=sync", fieldSelector: `spec.nodeName=${node}` });
      await Promise.all(own.map(({ metadata }) => api.delete(`${pods}/${metadata.name}`)));
    });
    await waitFor(run, wait, async () => {
      const host = await run.pool.read(node);
      ensure(hasThem(host), `its sync pod has not written ${NODE_CONFIG}`);
      // A start time is read to within a second.
      ensure((host.startedAt.kubelet ?? 0) > (before.startedAt.kubelet ?? 0) + 1000, "its kubelet has not restarted");
    });
  },
};

export const configureKubelet: Operation<ConfigureKubelet> = {
  name: "configure-kubelet",
  describe: ({ node, settings }, cluster) =>
    onNode(
      cluster,
      node,
      "kubelet",
      "change its node-config.yaml, and restart its kubelet",
      describeSettings(settings),
    ),
  permissions: ({ node, settings }) => [toChangeOn(node, "change node-config.yaml", { kubeletArguments: settings })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, restarts: ["kubelet"] }],
  files: ({ node, settings }, preview) =>
    previewEdit(preview, node, NODE_CONFIG, (content) => withKubeletArguments(content, settings)),
  run(run, { node, settings }) {
    return editFile(run, node, NODE_CONFIG, (content) => withKubeletArguments(content, settings), "kubelet");
  },
};

export const dialMembers: Operation<DialMembers> = {
  name: "dial-members",
  describe: ({ node, members }, cluster) =>
    onNode(
      cluster,
      node,
      "control-plane",
      `have its API server dial the members ${members.map(({ name }) => name).join(", ")}`,
    ),
  permissions: ({ node, members, gone }) => [
    toChangeOn(node, "change the API server's list of members", { members, gone }),
  ],
  needsBackup: always,
  downtime: ({ node }) => [{ node, restarts: ["kube-apiserver"] }],
  files: ({ node, members, gone }, preview) =>
    previewEdit(preview, node, MASTER_CONFIG, (content) => withMembers(content, members, gone)),
  run(run, { node, members, gone }) {
    return editFile(run, node, MASTER_CONFIG, (content) => withMembers(content, members, gone), "kube-apiserver");
  },
};
