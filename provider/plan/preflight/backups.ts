import { chooseObjects } from "../../analyze/backups/choice.ts";
import { idOfRequest, savedObjectsOf } from "../../analyze/backups/request.ts";
import { type CheckedBackup, sourceOfBackup } from "../../model/backups.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { listProblem, minuteOf, offering, type Problem, someOf } from "../../problem.ts";
import { describeSource } from "../../spec/spec.ts";

function describeBackup(backup: CheckedBackup): string {
  const { savedAt, revision, fault, isSound } = backup;
  const verdict = fault ?? (isSound ? "sound" : "not checked");
  return `${minuteOf(savedAt)}, revision ${revision ?? "unknown"}: ${describeSource(sourceOfBackup(backup))} (${verdict})`;
}

/** Where etcd's data is lost and the stack names no way back, lists the backups and offers the newest sound one. */
export function dataLossRefusals({ spec, observed, membershipPlan }: ClusterState): Problem[] {
  const { dataLoss, snapshot } = observed;
  if (!dataLoss || (membershipPlan.newCluster && !snapshot?.fault)) return [];
  const sound = dataLoss.backups.find(({ isSound }) => isSound);
  const heading = "The cluster's data is lost. These backups were found:";
  const [listing] = listProblem(heading, dataLoss.backups.map(describeBackup), "None of them can be restored.");
  if (!listing) return snapshot ? [] : [{ found: "No backup was found on the hosts or in the project's folder." }];
  if (!sound) return [listing];
  const otherwise = dataLoss.isEmptied ? "If you meant to start over, move them elsewhere. " : "";
  const lead = `${otherwise}To go back to ${minuteOf(sound.savedAt)}`;
  return [{ ...listing, ...offering(lead, "restore", JSON.stringify(sourceOfBackup(sound)), Boolean(spec.restore)) }];
}

/** Says what `kubemend:restoreObjects` leaves out, or why it does nothing. */
export function restoreObjectsWarnings(cluster: ClusterState): Problem[] {
  const { spec, observed, recorded } = cluster;
  if (!spec.restoreObjects || (observed.savedObjects && "error" in observed.savedObjects)) return [];
  if (recorded.restoredObjects === idOfRequest(spec.restoreObjects))
    return [{ found: "kubemend:restoreObjects was carried out, and does nothing more.", remedy: "Take it out." }];
  const saved = savedObjectsOf(cluster);
  if (!saved)
    return [
      {
        found: "kubemend:restoreObjects waits until the cluster is repaired.",
        remedy: "Run `pulumi up` once more then.",
      },
    ];
  const { existing, leftToControllers, losses } = chooseObjects(saved, observed.api);
  const some = (lead: string, places: readonly string[]): Problem[] =>
    places.length > 0 ? [{ found: `${lead}: ${someOf(places.toSorted())}.` }] : [];
  return [
    ...some("These exist, and stay as they are", existing),
    ...some("These are left to their controllers", leftToControllers),
    ...listProblem("These cannot come back:", losses, ""),
  ];
}
