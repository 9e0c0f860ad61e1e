import type { Situation } from "../../model/cluster-state.ts";
import type { Lifecycle } from "../../plan/installer.ts";
import { GROUPS } from "./inventory.ts";
import { joinRefusals, refusals, warnings } from "./plan/checks.ts";
import { farewellStages, uninstallStep } from "./plan/departures.ts";
import { joinStages } from "./plan/joins.ts";
import { nameFindings, namingStages } from "./plan/names.ts";
import { configuringStages, groupStages, misconfigured, tidyingStages } from "./plan/node-groups.ts";
import { allJoiners, isIn } from "./plan/roster.ts";

function findings(situation: Situation): string[] {
  const unfinished = allJoiners(situation).flatMap((node) => {
    const group = GROUPS.find((one) => isIn(situation, node, `new_${one}`));
    return group ? `${node.name} is in [new_${group}]: its scale-up has not finished.` : [];
  });
  const drifted = misconfigured(situation)
    .filter((node) => !allJoiners(situation).includes(node))
    .map(({ name }) => `${name} does not have the declared node group or reservations.`);
  return [...nameFindings(situation), ...unfinished, ...drifted];
}

/** Nodes come and go through the owner's own openshift-ansible, whose inventory is kept true. */
export const PLAYBOOK_LIFECYCLE: Partial<Lifecycle> = {
  redefineMember: () => [],
  findings,
  refusals,
  warnings,
  joinRefusals,
  refound: () => ({ before: [], after: [] }),
  prepare: (situation) => [...namingStages(situation), ...groupStages(situation)],
  joinMembers: joinStages,
  joinMasters: () => [],
  welcomeMasters: () => [],
  joinWorkers: configuringStages,
  uninstall: uninstallStep,
  rollbackRefusals: () => [
    {
      found:
        "What OKD's playbooks and sync pods did cannot be rolled back, and the old names, inventory and settings would no longer fit the cluster.",
      remedy: "Declare the nodes, their groups and their reservations as they were, and run `pulumi up`.",
    },
  ],
  finish: (situation) => [...farewellStages(situation), ...tidyingStages(situation)],
};
