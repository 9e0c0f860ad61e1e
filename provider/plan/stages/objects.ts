import { mapOf } from "../../analyze/addresses/moves.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { turnoverOf } from "../../analyze/nodes.ts";
import { movesForObjects } from "../../analyze/objects/moves.ts";
import { unique } from "../../collections.ts";
import { describeMap, hostOf, parseAddress } from "../../formats/address.ts";
import { followObject } from "../../formats/stored-object.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { listOf } from "../../problem.ts";
import { type Step, step } from "../step.ts";

/** Makes the configuration that is stored in the API follow. With the API down, this is a rule, not a list. */
export function objectsStep(situation: Situation, options: { addresses: boolean; rosters: boolean }): Step[] {
  const { facts, distro, course } = situation;
  const open = movesForObjects(situation);
  const moves = options.addresses ? open.map(({ id, map }) => ({ id, map })) : [];
  const endpoint = options.addresses && open.some((move) => move.endpoint) ? situation.endpoint : undefined;
  const changes = { ...turnoverOf(situation, options.rosters ? open : []), endpoint, apiPort: apiPort(situation) };
  const people = (holders: typeof changes.joined): string =>
    listOf(unique(holders.filter(({ role }) => role !== "worker").map(({ name }) => name)));
  const details = [
    describeMap(mapOf(moves)),
    endpoint && `endpoint ${endpoint}`,
    people(changes.joined) && `lists of masters or members gain ${people(changes.joined)}`,
    people(changes.left) && `lists of masters or members lose ${people(changes.left)}`,
  ].flatMap((detail) => detail || []);
  // A pod keeps the /etc/hosts that it started with, where an endpoint's name may lead to an address that is gone.
  const staleName =
    situation.endpoint !== undefined &&
    !parseAddress(hostOf(situation.endpoint)) &&
    (Object.keys(mapOf(moves)).length > 0 || changes.left.some(({ role }) => role === "control-plane"));
  const affected = distro.storedConfiguration.filter((stored) => {
    if (!facts.api || course.refound) return true;
    const found = facts.api.configMaps.find(({ metadata }) => metadata.name === stored.name);
    return found && ((staleName && stored.readers) || followObject(found, stored, moves, changes).touched);
  });
  if (details.length === 0 || affected.length === 0) return [];
  const names = listOf(affected.map(({ name, readers }) => (readers ? `${name} (restarting its pods)` : name)));
  const text = `${facts.api ? "" : "once the API answers, "}rewrite the stored configuration: ${names}`;
  return [step({ kind: "rewrite-objects", moves, changes, staleName }, "ClusterHealth", text, details)];
}
