import { nodePath } from "../clients/kubernetes.ts";
import { present, unique } from "../collections.ts";
import { parseTaint } from "../formats/taint.ts";
import { type NodeObject, toNodeFacts } from "../observe/api.ts";
import type { Run } from "../operations/run.ts";
import { withApi } from "../operations/support/cluster.ts";
import { backUpObject } from "../operations/support/object-backup.ts";
import { ensure } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";

export async function markNode(run: Run, { node, marks, asMaster, annotations }: StepOf<"mark-node">): Promise<void> {
  await withApi(run, { for: `the Node ${node} to register`, seconds: 180, logOf: [node, "kubelet"] }, async (api) => {
    const object = await api.get<NodeObject>(nodePath(node));
    ensure(object, "there is no such Node");
    const all = present([toNodeFacts(object).master ? undefined : asMaster, marks]);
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
}
