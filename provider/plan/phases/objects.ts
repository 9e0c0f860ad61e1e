import { mapOf } from "../../analyze/addresses/moves.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { nodeChangesOf } from "../../analyze/nodes.ts";
import { followingOf, movesForObjects, objectsSeen } from "../../analyze/objects/moves.ts";
import { hasFollowed, updatesOf } from "../../analyze/objects/rewrite.ts";
import { hostOf, parseAddress } from "../../formats/address.ts";
import { placeOf } from "../../formats/objects/kinds.ts";
import { followObject, type StoredConfiguration } from "../../formats/stored-object.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { describeConfigurationChanges, rewriteConfiguration } from "../../operations/api/rewrite-configuration.ts";
import { rewriteObjects } from "../../operations/api/rewrite-objects.ts";
import { type Stage, type Step, step } from "../../operations/operation.ts";
import type { Schedule } from "../schedule.ts";
import { updateWorkers } from "./rolling.ts";

/** With the API down, this is a rule, not a list. */
function configurationStep(cluster: ClusterState, options: { addresses: boolean; nodeLists: boolean }): Step[] {
  const { observed, distro, membershipPlan } = cluster;
  const open = movesForObjects(cluster);
  const moves = options.addresses ? open.map(({ id, map }) => ({ id, map })) : [];
  const endpoint = options.addresses && open.some((move) => move.endpoint) ? cluster.endpoint : undefined;
  const changes = { ...nodeChangesOf(cluster, options.nodeLists ? open : []), endpoint, apiPort: apiPort(cluster) };
  // A pod keeps the /etc/hosts that it started with, where an endpoint's name may lead to an address that is gone.
  const staleName =
    cluster.endpoint !== undefined &&
    !parseAddress(hostOf(cluster.endpoint)) &&
    (Object.keys(mapOf(moves)).length > 0 || changes.left.some(({ role }) => role === "control-plane"));
  const isAffected = (stored: StoredConfiguration): boolean => {
    const found = observed.api?.configMaps.find(({ metadata }) => metadata.name === stored.name);
    return Boolean(found && ((staleName && stored.readers) || followObject(found, stored, moves, changes).touched));
  };
  const affected =
    observed.api && !membershipPlan.newCluster
      ? distro.storedConfiguration.filter(isAffected).map(({ name }) => name)
      : undefined;
  const isIdle =
    describeConfigurationChanges({ moves, changes }).length === 0 ||
    (affected ?? distro.storedConfiguration).length === 0;
  return isIdle ? [] : [step(cluster, rewriteConfiguration, { moves, changes, staleName, affected })];
}

/** A newcomer's pods read the addresses there, so those follow first, where a master is left to take the write. */
function followsBeforeJoins(schedule: Schedule): boolean {
  return schedule.expectsJoins && schedule.masters.some((target) => !schedule.comesLater(target));
}

/** The workers go first, since the webhook that has to admit the write may run on one. */
export function rewriteConfigurationBeforeJoins(schedule: Schedule): Stage[] {
  const steps = followsBeforeJoins(schedule)
    ? configurationStep(schedule.cluster, { addresses: true, nodeLists: false })
    : [];
  return steps.length > 0 ? [...updateWorkers(schedule, false), steps] : [];
}

export function rewriteConfigurationAfterJoins(schedule: Schedule): Stage[] {
  return [configurationStep(schedule.cluster, { addresses: !followsBeforeJoins(schedule), nodeLists: true })];
}

export function rewriteApiObjects({ cluster }: Schedule): Stage[] {
  const [following, seen] = [followingOf(cluster), objectsSeen(cluster)];
  if (!following) return [];
  if (!seen) return [[step(cluster, rewriteObjects, following)]];
  const hasBegun = seen.recreating || seen.known.some((object) => hasFollowed(object, following));
  const listed = [
    ...updatesOf(seen.known, following).map(({ before, text }) => ({ place: placeOf(before), text })),
    ...(hasBegun ? [{ place: "begun", text: "finish what an interrupted run began" }] : []),
  ];
  return listed.length > 0 ? [[step(cluster, rewriteObjects, { ...following, listed })]] : [];
}
