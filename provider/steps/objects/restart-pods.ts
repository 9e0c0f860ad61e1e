import { objectPath, placeOf } from "../../formats/objects/kinds.ts";
import { staleMounts } from "../../formats/objects/mounts.ts";
import { mountProblems } from "../../plan/objects/known-steps.ts";
import type { StepOf } from "../../plan/step.ts";
import { describeProblem } from "../../problem.ts";
import { withApi } from "../../run/cluster.ts";
import type { Run } from "../../run/context.ts";
import { forAll } from "../../run/for-all.ts";
import { backUpObjects } from "../../run/object-backup.ts";
import { listObjects } from "../../survey/sweep/objects.ts";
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
