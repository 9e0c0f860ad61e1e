import type { ApiObject } from "../../formats/objects/kinds.ts";
import { describeMount, type StaleMount, staleMounts } from "../../formats/objects/mounts.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { listProblem, type Problem } from "../../problem.ts";
import { abandonedAddresses, followingOf, NOTHING, objectsSeen } from "./moves.ts";
import { updatesOf } from "./rewrite.ts";

export function mountsOf(situation: Situation): StaleMount[] {
  const { known, searched } = objectsSeen(situation) ?? NOTHING;
  const following = followingOf(situation);
  const volumes: ApiObject[] = known.filter(({ kind }) => kind === "PersistentVolume");
  const due = following ? updatesOf(volumes, following).map(({ before }) => before) : [];
  return staleMounts([...volumes, ...searched], Object.keys(abandonedAddresses(situation)), due);
}

/** The pods that stay as they are, and what mends them. */
export function mountProblems(mounts: readonly StaleMount[], restartPods: boolean): Problem[] {
  const problem = (restartable: boolean, remedy: string): Problem[] =>
    listProblem(
      "These pods still mount an old address:",
      mounts.filter((one) => one.restartable === restartable).map(describeMount),
      remedy,
    );
  return [
    ...(restartPods ? [] : problem(true, "Restart them, or set kubemend:restartPods: true.")),
    ...problem(
      false,
      "A restart would not bring them back with the new one. Make them again, or rewrite their workloads.",
    ),
  ];
}

export function mountWarnings(situation: Situation): Problem[] {
  return mountProblems(mountsOf(situation), situation.spec.restartPods);
}
