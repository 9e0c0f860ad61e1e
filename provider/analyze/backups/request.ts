import { hashOf, toUtf8 } from "../../formats/text.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { SnapshotState } from "../../model/observed.ts";
import type { SavedObjects } from "../../model/saved-objects.ts";
import { valueIn } from "../../model/workloads.ts";
import { minuteOf } from "../../problem.ts";
import { describeSource, type RestoreObjectsSpec } from "../../spec/spec.ts";

export function idOfRequest({ source, namespaces, objects }: RestoreObjectsSpec): string {
  return hashOf(toUtf8(JSON.stringify([describeSource(source), namespaces, objects]))).slice(0, 16);
}

/** Nothing while etcd's data is about to be replaced, since they were compared with that. */
export function savedObjectsOf({ observed, membershipPlan }: ClusterState): SavedObjects | undefined {
  return membershipPlan.newCluster ? undefined : valueIn(observed.savedObjects);
}

/** Completes "back to …". */
export function momentOf({ savedAt, isDated }: Pick<SnapshotState, "savedAt" | "isDated"> = {}): string {
  if (savedAt === undefined) return "when it was taken";
  return isDated ? minuteOf(savedAt) : `${minuteOf(savedAt)} or earlier (the date of its file)`;
}
