import { mountProblems } from "../../analyze/objects/mounts.ts";
import { forAll } from "../../collections.ts";
import { objectPath, placeOf } from "../../formats/objects/kinds.ts";
import { staleMounts } from "../../formats/objects/mounts.ts";
import { listObjects } from "../../observe/scan/objects.ts";
import type { Run } from "../../operations/run.ts";
import { withApi } from "../../operations/support/cluster.ts";
import { backUpObjects } from "../../operations/support/object-backup.ts";
import type { StepOf } from "../../plan/step.ts";
import { describeProblem } from "../../problem.ts";

import {} from "./apply.ts";

/** Restarts the pods that mount an old address if the stack asks for that, and names those that remain. */
export async function restartPods(run: Run, { addresses }: Pick<StepOf<"restart-pods">, "addresses">): Promise<void> {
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
    for (const problem of mountProblems(mounts, asked)) run.say(`  warning: ${describeProblem(problem)}`);
  });
}
