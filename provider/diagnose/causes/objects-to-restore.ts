import { type Choice, chooseObjects } from "../../analyze/backups/choice.ts";
import { momentOf, savedObjectsOf } from "../../analyze/backups/request.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { SavedObjects } from "../../model/saved-objects.ts";
import { bringBack } from "../../operations/api/bring-back.ts";
import { step } from "../../operations/operation.ts";
import { listProblem, type Problem } from "../../problem.ts";
import { describeSource } from "../../spec/spec.ts";
import { inStack } from "../detecting.ts";
import type { Cause, Intent } from "../finding.ts";

const KEY = "kubemend:restoreObjects";

function obstacles(source: string, saved: SavedObjects, { terminating }: Choice): Problem[] {
  return [
    ...listProblem(
      `${source} does not have:`,
      saved.unmatched,
      `Correct ${KEY}. \`kubemend inspect\` shows what a backup has.`,
    ),
    ...listProblem(
      "These are still being deleted:",
      terminating,
      "Wait until they are gone, or see which finalizer holds them.",
    ),
  ];
}

function wanted(cluster: ClusterState, source: string): Intent[] {
  const { savedObjects, api } = cluster.observed;
  if (savedObjects && "error" in savedObjects) {
    const problem = {
      found: `No objects can be restored from ${source}: ${savedObjects.error}.`,
      remedy: `Mend that, or take ${KEY} out.`,
    };
    return [{ want: "refusal", problem }];
  }
  const saved = savedObjectsOf(cluster);
  if (!saved) return [];
  const choice = chooseObjects(saved, api);
  const refusals = obstacles(source, saved, choice).map((problem): Intent => ({ want: "refusal", problem }));
  const objects = choice.comebacks.map(({ place, note }) => ({ place, note }));
  if (refusals.length > 0 || objects.length === 0) return refusals;
  const stages = [[step(cluster, bringBack, { source: `${source}, of ${momentOf(saved)}`, objects })]];
  return [{ want: "steps", phase: "afterApiWrites", stages }];
}

export const objectsToRestore: Cause = {
  reason: "ObjectsToRestore",
  manual: {
    change: true,
    sees: "`kubemend:restoreObjects` names objects that a backup has, and the cluster lacks",
    does: "[creates them](restore-objects.md)",
  },
  detect(cluster) {
    const request = cluster.spec.restoreObjects;
    const wants = request ? wanted(cluster, describeSource(request.source)) : [];
    if (wants.length === 0) return [];
    return [
      {
        kind: "change",
        message: "Objects have yet to come back from a backup.",
        evidence: [inStack(undefined, `it has ${KEY}`)],
        wants,
      },
    ];
  },
};
