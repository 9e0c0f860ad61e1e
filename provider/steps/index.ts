import { performOwnStep } from "../distros/performers.ts";
import type { Run } from "../operations/run.ts";
import type { Step, StepOf } from "../plan/step.ts";
import { adoptData } from "./adopt-data.ts";
import { awaitApi } from "./await-api.ts";
import { backUp } from "./back-up.ts";
import { clearLeftovers } from "./clear-leftovers.ts";
import { deleteNode } from "./delete-node.ts";
import { drain } from "./drain.ts";
import { edit } from "./edit.ts";
import { install } from "./install.ts";
import { joinMember } from "./join-member.ts";
import { LIVE_PERFORMERS } from "./live/index.ts";
import { asInterim } from "./live/interim.ts";
import { markNode } from "./mark-node.ts";
import { OBJECT_PERFORMERS } from "./objects/index.ts";
import { prepareData } from "./prepare-data.ts";
import { prove } from "./prove.ts";
import { provision } from "./provision.ts";
import { record } from "./record.ts";
import { releaseFloating } from "./release-floating.ts";
import { removeMember } from "./remove-member.ts";
import { restoreObjects } from "./restore-objects.ts";
import { retireMember } from "./retire-member.ts";
import { reunite } from "./reunite.ts";
import { updateInventory } from "./update-inventory.ts";

const PERFORMERS: { [Kind in Step["kind"]]: (run: Run, step: StepOf<Kind>) => Promise<void> } = {
  "adopt-data": adoptData,
  "await-api": awaitApi,
  "back-up": backUp,
  "clear-leftovers": clearLeftovers,
  "delete-node": deleteNode,
  distro: performOwnStep,
  drain,
  edit: (run, step) => edit(step.interim ? asInterim(run) : run, step),
  install,
  "join-member": joinMember,
  "mark-node": markNode,
  "prepare-data": prepareData,
  prove,
  provision,
  record,
  "release-floating": releaseFloating,
  "remove-member": removeMember,
  "retire-member": retireMember,
  reunite,
  "restore-objects": restoreObjects,
  "update-inventory": updateInventory,
  ...OBJECT_PERFORMERS,
  ...LIVE_PERFORMERS,
};

export function perform(run: Run, step: Step): Promise<void> {
  return (PERFORMERS[step.kind] as (run: Run, step: Step) => Promise<void>)(run, step);
}
