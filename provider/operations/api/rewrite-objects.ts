import { mapOf } from "../../analyze/addresses/moves.ts";
import {
  type Following,
  isWorkload,
  lastId,
  movedNodes,
  RESTART_ANNOTATION,
  restartMarkOf,
  updatesOf,
} from "../../analyze/objects/rewrite.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { forAll } from "../../collections.ts";
import { type ApiObject, objectPath } from "../../formats/objects/kinds.ts";
import { addonOf } from "../../formats/objects/known.ts";
import { moveMarkOf, withoutKeys } from "../../formats/stored-object.ts";
import { toNodeState } from "../../observe/api.ts";
import { listObjects, readKnown } from "../../observe/scan/objects.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { type ListedObject, toChangeObjects, toRemove, withoutIds } from "../permission.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { ensure } from "../support/wait.ts";
import { applyUpdates, resumeRecreations, settleRecreations } from "./apply.ts";
import { restartPods } from "./restart-pods.ts";

export interface RewriteObjects extends Following {
  /** Missing while the API is down. */
  readonly listed?: readonly ListedObject[];
}

/** An agent takes its address from its Node, so it must not start before that has the new one. */
function assertNodesArrived(run: Run, objects: readonly ApiObject[], following: Following): void {
  const awaited = movedNodes(following).filter((name) => run.trusted.includes(name));
  for (const { metadata, status } of objects.filter(({ kind }) => kind === "Node")) {
    const { name, addresses } = toNodeState({ metadata, status });
    const arrived = !awaited.includes(name) || addresses.includes(following.nodes[name] ?? "");
    ensure(arrived, `the Node ${name} still has the address ${addresses.join(", ")}`);
  }
}

/** Agents that have moved get ready only together, so a rollout of one at a time would stall. */
async function replacePods(api: KubeClient, daemonSet: ApiObject, following: Following): Promise<void> {
  const stalls = addonOf(daemonSet)?.agent && movedNodes(following).length > 0;
  if (!stalls && daemonSet.spec?.updateStrategy?.type !== "OnDelete") return;
  const { namespace, uid } = daemonSet.metadata;
  const labels = Object.entries(daemonSet.spec?.selector?.matchLabels ?? {});
  const pods = await listObjects(
    api,
    { kind: "Pod", namespace },
    { labelSelector: labels.map((pair) => pair.join("=")).join() },
  );
  const outdated = pods.filter(
    (pod) =>
      pod.metadata.ownerReferences?.some((owner) => owner.uid === uid) &&
      moveMarkOf(pod, RESTART_ANNOTATION) < lastId(following),
  );
  await forAll(outdated, (pod) => api.delete(objectPath(pod)));
}

/** Makes the network's and the storage's objects follow a change. */
export const rewriteObjects: Operation<RewriteObjects> = {
  name: "rewrite-objects",
  describe: (args) =>
    args.listed
      ? under(
          "ClusterHealth",
          "make objects in the API follow",
          args.listed.map(({ text }) => text),
        )
      : under(
          "ClusterHealth",
          "once the API answers, look for objects that name the nodes or an old address, and make those objects follow",
        ),
  // Volumes and other immutable objects are deleted to be made again.
  permissions: ({ moves, nodeChanges, listed }) =>
    toChangeObjects(toRemove("make objects in the API follow", { objects: withoutIds(moves), nodeChanges }), listed),
  needsBackup: always,
  downtime: () => [{ note: "may restart the pods that use the objects which it rewrites" }],
  files: none,
  async run(run, step) {
    await withApi(run, { for: "the API to take the changes to its objects", seconds: 180 }, async (api) => {
      await resumeRecreations(api);
      const objects = await readKnown(api, run.observed.distro);
      const updates = updatesOf(objects, step);
      const restarts = updates.filter(({ before }) => isWorkload(before));
      // The pods that restart must find their settings changed.
      await applyUpdates(
        run,
        api,
        updates.filter((update) => !restarts.includes(update)),
      );
      if (restarts.some(({ before }) => addonOf(before)?.agent)) assertNodesArrived(run, objects, step);
      await applyUpdates(run, api, restarts);
      const restarted = objects.filter(
        (object) =>
          object.kind === "DaemonSet" &&
          (restartMarkOf(object) === lastId(step) || restarts.some(({ before }) => before === object)),
      );
      await forAll(restarted, (daemonSet) => replacePods(api, daemonSet, step));
    });
    const map = mapOf(step.moves);
    await settleRecreations(run);
    if (!run.spec.restartPods && Object.keys(map).length > 0)
      await restartPods.run(run, { addresses: Object.keys(withoutKeys(map, Object.values(map))) });
  },
};
