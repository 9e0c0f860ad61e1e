import { lostMarks } from "../../analyze/last-working.ts";
import { nodePath } from "../../clients/kubernetes.ts";
import { forAll, present } from "../../collections.ts";
import type { WorkingNode } from "../../formats/last-working.ts";
import { parseTaint } from "../../formats/taint.ts";
import { serviceOf } from "../../model/component.ts";
import { type NodeObject, toNodeState } from "../../observe/api.ts";
import { changeHost } from "../files/write.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { type ListedObject, toChange, toChangeObjects, toRestart } from "../permission.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { ensure } from "../support/wait.ts";

export interface RestoreNodes {
  /** As of the last `up`. */
  readonly nodes: Readonly<Record<string, WorkingNode>>;
  /** Those that were seen to be deleted. While the API is down, any may be. */
  readonly listed?: readonly ListedObject[];
}

const PURPOSE = "give each Node that was deleted its labels and taints of the last `up`";

/**
 * A kubelet registers only when it starts. A Node that we made would have no capacity, and the kubelet would then evict
 * its pods, the static ones too. Returns false if there is no kubelet to wait for.
 */
async function haveRegister(run: Run, name: string): Promise<boolean> {
  const { components, startedAt, clockOffset } = await run.pool.read(name);
  if (!components.kubelet || startedAt.kubelet === undefined) return false;
  if (startedAt.kubelet < run.startedAt + clockOffset)
    await changeHost(run, name, { writes: [], restart: [serviceOf(components.kubelet)] });
  return true;
}

function mark(run: Run, name: string, was: WorkingNode): Promise<void> {
  return withApi(run, { for: `the Node ${name} to register`, seconds: 180, logOf: [name, "kubelet"] }, async (api) => {
    const object = await api.get<NodeObject>(nodePath(name));
    ensure(object, "there is no such Node");
    const lost = lostMarks(was, toNodeState(object));
    if (!lost) return;
    // It is not backed up, or a rollback would strip it again, and the next `up` would note it so.
    const { resourceVersion, annotations } = object.metadata;
    const metadata = { resourceVersion, labels: lost.labels, annotations: { ...was.annotations, ...annotations } };
    const taints = [...(object.spec?.taints ?? []), ...present(lost.taints.map(parseTaint))];
    await api.patch(nodePath(name), { metadata, spec: { taints } });
    run.say(`  the Node ${name} has its labels and taints again`);
  });
}

export const restoreNodes: Operation<RestoreNodes> = {
  name: "restore-nodes",
  describe: ({ listed }) =>
    under(
      "ClusterHealth",
      `${listed ? "" : "once the API answers, "}${PURPOSE}`,
      listed?.map(({ text }) => text),
    ),
  permissions: ({ nodes, listed }) => [
    ...toChangeObjects(toChange(PURPOSE, { restoreNodes: true }), listed),
    ...(listed ? [] : Object.keys(nodes).map((name) => toRestart(name, "kubelet"))),
  ],
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { nodes }) {
    const objects = await withApi(run, { for: "the list of Nodes", seconds: 120 }, (api) =>
      api.list<NodeObject>("/api/v1/nodes"),
    );
    await forAll(Object.entries(nodes), async ([name, was]) => {
      const object = objects.find(({ metadata }) => metadata.name === name);
      const isDue = object ? lostMarks(was, toNodeState(object)) : await haveRegister(run, name);
      if (isDue) await mark(run, name, was);
    });
  },
};
