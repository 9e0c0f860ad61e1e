import type { ApiObject } from "../../formats/objects/kinds.ts";
import { describeMount, type StaleMount, staleMounts } from "../../formats/objects/mounts.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { listProblem, type Problem } from "../../problem.ts";
import { abandonedAddresses, followingOf, NOTHING, objectsSeen } from "./moves.ts";
import { updatesOf } from "./rewrite.ts";

export function mountsOf(cluster: ClusterState): StaleMount[] {
  const { known, searched } = objectsSeen(cluster) ?? NOTHING;
  const following = followingOf(cluster);
  const volumes: ApiObject[] = known.filter(({ kind }) => kind === "PersistentVolume");
  const due = following ? updatesOf(volumes, following).map(({ before }) => before) : [];
  return staleMounts([...volumes, ...searched], Object.keys(abandonedAddresses(cluster)), due);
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

export function mountWarnings(cluster: ClusterState): Problem[] {
  return mountProblems(mountsOf(cluster), cluster.spec.restartPods);
}
