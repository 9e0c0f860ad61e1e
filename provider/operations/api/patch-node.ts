import { nodePath } from "../../clients/kubernetes.ts";
import { present, unique } from "../../collections.ts";
import { parseTaint } from "../../formats/taint.ts";
import { type NodeObject, toNodeState } from "../../observe/api.ts";
import { never, none, onNode, type Operation } from "../operation.ts";
import { type Permission, toChangeOn, toRemove } from "../permission.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObject } from "../support/object-backup.ts";
import { ensure } from "../support/wait.ts";

export interface PatchNode {
  readonly node: string;
  readonly marks: NodePatch;
  /** Applied only to a Node that is not marked as a master yet. */
  readonly asMaster?: NodePatch;
  readonly annotations: Readonly<Record<string, string>>;
}

export interface NodePatch {
  readonly cordon?: boolean;
  readonly labels: Readonly<Record<string, string | null>>;
  readonly addTaints: readonly string[];
  readonly dropTaints: readonly string[];
}

function permissionsToPatch({ node, marks, asMaster, annotations }: PatchNode): Permission[] {
  const add = (text: string, what: object): Permission => toChangeOn(node, `Node: ${text}`, what);
  const take = (text: string, what: object): Permission => toRemove(`Node: ${text} on ${node}`, { node, what });
  const { cordon } = marks;
  return [
    ...(cordon === undefined ? [] : [add(cordon ? "cordon" : "uncordon", { cordon })]),
    ...Object.entries(marks.labels).map(([label, value]) =>
      value === null ? take(`drop label ${label}`, { label }) : add(`label ${label}=${value}`, { label, value }),
    ),
    // Such a taint evicts pods.
    ...marks.addTaints.map((taint) => (taint.endsWith(":NoExecute") ? take : add)(`taint ${taint}`, { taint })),
    ...marks.dropTaints.map((taint) => add(`drop taint ${taint}`, { dropTaint: taint })),
    ...(asMaster ? [add("mark as a master", { asMaster: true })] : []),
    ...Object.keys(annotations).map((key) => add(`annotate ${key}`, { annotate: key })),
  ];
}

export const patchNode: Operation<PatchNode> = {
  name: "patch-node",
  describe: ({ node, marks: { labels, addTaints, dropTaints, cordon }, asMaster, annotations }, cluster) =>
    onNode(cluster, node, "kubelet", "update its Node", [
      ...(asMaster ? [`mark it as a master${cluster.observed.api ? "" : ", unless it is"}`] : []),
      ...(cordon === undefined ? [] : [cordon ? "cordon it" : "uncordon it"]),
      ...Object.entries(labels).map(([key, value]) => (value === null ? `drop label ${key}` : `label ${key}=${value}`)),
      ...addTaints.map((taint) => `taint ${taint}`),
      ...dropTaints.map((taint) => `drop taint ${taint}`),
      ...Object.keys(annotations).map((key) => `annotate ${key}`),
    ]),
  permissions: permissionsToPatch,
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { node, marks, asMaster, annotations }) {
    await withApi(run, { for: `the Node ${node} to register`, seconds: 180, logOf: [node, "kubelet"] }, async (api) => {
      const object = await api.get<NodeObject>(nodePath(node));
      ensure(object, "there is no such Node");
      const all = present([toNodeState(object).master ? undefined : asMaster, marks]);
      const added = present(unique(all.flatMap(({ addTaints }) => addTaints)).map(parseTaint));
      // A Node has one taint per key and effect, so a new value replaces the old.
      const superseded = [...added, ...present(marks.dropTaints.map(parseTaint))];
      const kept = (object.spec?.taints ?? []).filter(
        (taint) => !superseded.some(({ key, effect }) => key === taint.key && effect === taint.effect),
      );
      const labels = Object.fromEntries(all.flatMap((one) => Object.entries(one.labels)));
      const { resourceVersion } = object.metadata;
      await backUpObject(run, "node", object);
      await api.call("PATCH", nodePath(node), {
        body: {
          metadata: { resourceVersion, labels, annotations: { ...annotations, ...object.metadata.annotations } },
          spec: { taints: [...kept, ...added], unschedulable: present(all.map(({ cordon }) => cordon)).at(-1) },
        },
      });
    });
  },
};
