import { isDeepStrictEqual } from "node:util";
import { configMapPath, type KubeClient } from "../../../clients/kubernetes.ts";
import type { ConfigMap } from "../../../formats/objects/kinds.ts";
import { type ComponentName, serviceOf } from "../../../model/component.ts";
import type { HostFacts } from "../../../model/host.ts";
import type { Pod } from "../../../observe/api.ts";
import { changeHost } from "../../../operations/files/write.ts";
import type { Run } from "../../../operations/run.ts";
import { withApi } from "../../../operations/support/cluster.ts";
import { backUpObject } from "../../../operations/support/object-backup.ts";
import { ensure, Hopeless, waitFor } from "../../../operations/support/wait.ts";
import { kubeletArgumentsIn, withKubeletArguments, withMembers } from "../configs.ts";
import { MASTER_CONFIG, NODE_CONFIG, sysconfigOf } from "../layout.ts";
import { GROUP_KEY, GROUP_NAMESPACE } from "../survey.ts";
import type { TaskOf } from "../tasks.ts";

const namespace = GROUP_NAMESPACE;

async function readGroup(api: KubeClient, name: string): Promise<Record<string, string>> {
  const data = (await api.get<ConfigMap>(configMapPath({ namespace, name })))?.data;
  if (!data) throw new Hopeless(`The node group ${name} is gone.`);
  return data;
}

/** Restarts `reader` only if the file changes. */
async function editFile(
  run: Run,
  node: string,
  path: string,
  edit: (content: string) => string,
  reader?: ComponentName,
): Promise<void> {
  const { files, components } = await run.fleet.read(node);
  const [before, component] = [files[path]?.content, reader && components[reader]];
  ensure(before, `${node} has no ${path}.`);
  if (edit(before) === before) return;
  await changeHost(run, node, {
    writes: [{ path, content: edit(before) }],
    restart: component ? [serviceOf(component)] : [],
  });
}

export function saveGroup(run: Run, _: string, { group: name, base, settings }: TaskOf<"save-group">): Promise<void> {
  return withApi(run, { for: `the API to take the node group ${name}`, seconds: 60 }, async (api) => {
    const path = configMapPath({ namespace, name });
    const [inherited, old] = await Promise.all([readGroup(api, base), api.get<ConfigMap>(path)]);
    const data = { ...inherited, [GROUP_KEY]: withKubeletArguments(inherited[GROUP_KEY] ?? "", settings) };
    if (old) await backUpObject(run, "configmap", old);
    await (old
      ? api.call("PUT", path, { body: { ...old, data } })
      : api.call("POST", `/api/v1/namespaces/${namespace}/configmaps`, { body: { metadata: { name }, data } }));
  });
}

export function dropGroup(run: Run, _: string, { group: name }: TaskOf<"drop-group">): Promise<void> {
  return withApi(run, { for: `the API to delete the node group ${name}`, seconds: 60 }, async (api) => {
    const old = await api.get<ConfigMap>(configMapPath({ namespace, name }));
    if (old) await backUpObject(run, "configmap", old);
    await api.delete(configMapPath({ namespace, name }));
  });
}

/** node-config.yaml is left to the node's sync pod, which would undo an edit. It restarts the kubelet too. */
export async function switchGroup(run: Run, node: string, { group }: TaskOf<"switch-group">): Promise<void> {
  const wait = { for: `${node} to take the settings of ${group}`, seconds: 400 };
  const wanted = kubeletArgumentsIn((await withApi(run, wait, (api) => readGroup(api, group)))[GROUP_KEY]);
  const hasThem = ({ files }: HostFacts): boolean =>
    isDeepStrictEqual(kubeletArgumentsIn(files[NODE_CONFIG]?.content), wanted);
  const before = await run.fleet.read(node);
  await editFile(run, node, sysconfigOf(before), (content) =>
    content.replace(/(?<=^BOOTSTRAP_CONFIG_NAME=).*/m, group),
  );
  if (hasThem(before)) return;
  // A sync pod looks every three minutes, and at the file itself only when it starts.
  await withApi(run, wait, async (api) => {
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    const own = await api.list<Pod>(pods, { labelSelector: "app=sync", fieldSelector: `spec.nodeName=${node}` });
    await Promise.all(own.map(({ metadata }) => api.delete(`${pods}/${metadata.name}`)));
  });
  await waitFor(run, wait, async () => {
    const host = await run.fleet.read(node);
    ensure(hasThem(host), `its sync pod has not written ${NODE_CONFIG}`);
    // A start time is read to within a second.
    ensure((host.startedAt.kubelet ?? 0) > (before.startedAt.kubelet ?? 0) + 1000, "its kubelet has not restarted");
  });
}

export function configureKubelet(run: Run, node: string, { settings }: TaskOf<"configure-kubelet">): Promise<void> {
  return editFile(run, node, NODE_CONFIG, (content) => withKubeletArguments(content, settings), "kubelet");
}

export function dialMembers(run: Run, node: string, { members, gone }: TaskOf<"dial-members">): Promise<void> {
  return editFile(run, node, MASTER_CONFIG, (content) => withMembers(content, members, gone), "kube-apiserver");
}
