import { mountProblems } from "../../analyze/objects/mounts.ts";
import { forAll } from "../../collections.ts";
import { objectPath, placeOf } from "../../formats/objects/kinds.ts";
import { staleMounts } from "../../formats/objects/mounts.ts";
import { listObjects } from "../../observe/scan/objects.ts";
import { describeProblem } from "../../problem.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { type ListedObject, toChangeObjects, toRemove } from "../permission.ts";
import { warn } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObjects } from "../support/object-backup.ts";

export interface RestartPods {
  readonly addresses: readonly string[];
  /** Missing while the API is down. */
  readonly listed?: readonly ListedObject[];
}

const PURPOSE = "restart the pods that mount an old address";

/** Restarts the pods that mount an old address if the stack asks for that, and names those that remain. */
export const restartPods: Operation<RestartPods> = {
  name: "restart-pods",
  describe: ({ listed }) =>
    under(
      "ClusterHealth",
      `${listed ? "" : "once the API answers, "}${PURPOSE}`,
      listed?.map(({ text }) => text),
    ),
  permissions: ({ addresses, listed }) => toChangeObjects(toRemove(PURPOSE, { restartPods: addresses }), listed),
  needsBackup: always,
  downtime: () => [{ note: "restarts the pods that mount a volume from an old address" }],
  files: none,
  async run(run, { addresses }) {
    const asked = run.spec.restartPods;
    await withApi(run, { for: "the pods that mount an old address", seconds: 60 }, async (api) => {
      const lists = await Promise.all([
        listObjects(api, { kind: "PersistentVolume" }),
        listObjects(api, { kind: "Pod" }),
      ]);
      const mounts = staleMounts(lists.flat(), addresses);
      const pods = mounts.filter(({ restartable }) => asked && restartable).map(({ pod }) => pod);
      await backUpObjects(run, pods);
      await forAll(pods, async (pod) => {
        // A StatefulSet's next pod has the same name.
        await api.delete(objectPath(pod), { uid: pod.metadata.uid });
        run.say(`  restarted ${placeOf(pod)}`);
      });
      for (const problem of mountProblems(mounts, asked)) warn(run, `${describeProblem(problem)}`);
    });
  },
};
