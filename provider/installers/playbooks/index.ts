import { archiveData } from "../../operations/etcd/archive-data.ts";
import type { Installer } from "../../plan/installer.ts";
import { joinRefusals, refusals, warnings, WAY_ROUND } from "./plan/checks.ts";
import { decommissionStages, uninstallStep } from "./plan/decommission.ts";
import { joinStages } from "./plan/joins.ts";
import { namingStages } from "./plan/names.ts";

/** Nodes come and go through the owner's own openshift-ansible, whose inventory is kept true. */
export const PLAYBOOK_INSTALLER: Installer = {
  unsupported: {
    addressChange: { found: "kubemend cannot do that on OKD yet.", remedy: `Put the address back, or ${WAY_ROUND}.` },
    liveMove: "OKD 3 runs its API servers its own way",
    newCluster: {
      found: "kubemend cannot rebuild or restore etcd on OKD yet, even with consent.",
      remedy: `Follow "Restoring etcd quorum" in OKD's manual; \`pulumi up\` then adds the other members.`,
    },
    rollback: {
      found:
        "What OKD's playbooks and sync pods did cannot be rolled back, and the old names, inventory and settings would no longer fit the cluster.",
      remedy: "Declare the nodes, their groups and their reservations as they were, and run `pulumi up`.",
    },
  },
  refusals,
  warnings,
  joinRefusals,
  archiveData,
  prepareHosts: namingStages,
  // Its playbooks add masters and workers in the same runs.
  joinMembers: joinStages,
  uninstall: uninstallStep,
  cleanUp: decommissionStages,
};
