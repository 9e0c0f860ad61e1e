import { openMoves } from "../analyze/addresses/moves.ts";
import type { Intent, OpenPhase } from "../diagnose/finding.ts";
import type { Stage, Step } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";
import { oncePerFile } from "./linked-files.ts";
import { cleanUp, drainNodes, removeNodes } from "./phases/decommission.ts";
import {
  joinMasters,
  joinMembers,
  joinWorkers,
  prepareHosts,
  startKubelets,
  updateSharedFiles,
} from "./phases/joins.ts";
import {
  certifyBothAddresses,
  dropOldAddresses,
  leaveOldAddresses,
  moveEndpoint,
  moveMembersAndMasters,
} from "./phases/live-move.ts";
import {
  rewriteApiObjects,
  rewriteConfigurationAfterJoins,
  rewriteConfigurationBeforeJoins,
} from "./phases/objects.ts";
import {
  archiveStaleData,
  awaitApiServers,
  regainQuorum,
  removeDeadMembers,
  restoreManifests,
  startWhatIsDown,
} from "./phases/recovery.ts";
import {
  renewRefusedMembers,
  rollAfterJoins,
  rollBeforeJoins,
  updateHostFiles,
  updateWorkers,
} from "./phases/rolling.ts";
import {
  addNewAddresses,
  clearWhatWasLeft,
  closeLedger,
  openLedger,
  takeBackup,
  verifyHealth,
} from "./phases/safeguards.ts";
import type { Schedule } from "./schedule.ts";

/** `serves` tells whose reasons its steps cite, where a step has none of its own. */
type Phase = { readonly serves: readonly Intent["want"][] } & (
  | { readonly changes: (schedule: Schedule) => readonly Stage[] }
  | { readonly safeguard: (schedule: Schedule, changes: readonly Step[], hasFaults: boolean) => Stage }
);

/** The steps that causes bring along for this place in the order. */
const open = (phase: OpenPhase, needs = "host"): Phase => ({
  changes: ({ intents, blocks }) =>
    intents.stagesIn(phase).map((stage) => stage.filter(({ node = "" }) => !blocks.withholds(node, needs))),
  serves: [],
});

const RESTORE_HOSTS = open("restoreHosts");

/** Where etcd or the API has to wait for a person, what needs neither is still done, unless it is part of a move. */
function goesAhead(phase: Phase, { isHalted, cluster }: Schedule): boolean {
  const standsAlone =
    "changes" in phase && [updateHostFiles, updateWorkers].includes(phase.changes as typeof updateHostFiles);
  return !isHalted || phase === RESTORE_HOSTS || (standsAlone && openMoves(cluster.ledger).length === 0);
}

const MOVE = ["followMove"] as const;
const JOIN = ["join", "newCluster"] as const;
const UPDATE = ["rewriteFiles", "restart", "edit"] as const;
const ANY_CHANGE = [...MOVE, ...JOIN, "leave"] as const;

/** The order of every repair. A phase with nothing to do has no steps. */
const PHASES: readonly Phase[] = [
  { safeguard: clearWhatWasLeft, serves: MOVE },
  { safeguard: takeBackup, serves: [] },
  // Before the ledger, since a failure here is undone, and then no move has begun.
  { safeguard: addNewAddresses, serves: MOVE },
  { safeguard: openLedger, serves: [...MOVE, "saveLedger"] },

  // Hosts get back what they have lost. Nothing restarts yet.
  RESTORE_HOSTS,

  // A cluster that works moves while it serves.
  { changes: certifyBothAddresses, serves: MOVE },
  { changes: moveMembersAndMasters, serves: MOVE },
  { changes: moveEndpoint, serves: MOVE },

  // What is down comes back, all at once.
  { changes: archiveStaleData, serves: ["setDataAside", "newCluster"] },
  { changes: startWhatIsDown, serves: UPDATE },
  { changes: restoreManifests, serves: ["recoverMember"] },
  { changes: regainQuorum, serves: ["recoverMember", "newCluster"] },
  open("maintainEtcd"),
  { changes: removeDeadMembers, serves: ["removeMember", "join", "leave"] },
  { changes: renewRefusedMembers, serves: UPDATE },
  { changes: awaitApiServers, serves: [] },
  open("beforeApiWrites"),

  // Members and masters join, which makes the cluster stronger for what follows.
  { changes: rollBeforeJoins, serves: UPDATE },
  { changes: rewriteConfigurationBeforeJoins, serves: ANY_CHANGE },
  { changes: prepareHosts, serves: [...JOIN, "leave"] },
  open("prepareNodes"),
  { changes: updateSharedFiles, serves: UPDATE },
  { changes: startKubelets, serves: UPDATE },
  { changes: joinMembers, serves: JOIN },
  { changes: joinMasters, serves: [...JOIN, "leave"] },
  open("afterJoins"),

  // What works is updated, one master at a time.
  { changes: updateHostFiles, serves: UPDATE },
  { changes: rollAfterJoins, serves: UPDATE },
  // Before any write to the API, since the webhook that has to admit that may run on a worker.
  { changes: updateWorkers, serves: UPDATE },
  { changes: rewriteConfigurationAfterJoins, serves: ANY_CHANGE },
  open("restoreAddons"),
  { changes: joinWorkers, serves: JOIN },
  open("configureNodes"),
  open("patchNodes", "kubelet"),
  // Before the drains, which would hang while the network's agents dial old addresses.
  { changes: rewriteApiObjects, serves: ANY_CHANGE },

  // Nodes leave, and the records follow.
  { changes: drainNodes, serves: ["leave"] },
  { changes: removeNodes, serves: ["leave"] },
  { changes: cleanUp, serves: ANY_CHANGE },
  open("cleanUp"),
  open("updateInventory"),
  open("rewriteNamed"),

  // The old addresses go last.
  { changes: leaveOldAddresses, serves: MOVE },
  { changes: dropOldAddresses, serves: MOVE },
  open("afterApiWrites"),

  { safeguard: closeLedger, serves: [...MOVE, "saveLedger"] },
  { safeguard: verifyHealth, serves: [] },
];

/** `refusals` are also for files that the steps would change in two ways. */
export function planPhases(schedule: Schedule, hasFaults: boolean): { stages: Stage[]; refusals: Problem[] } {
  const { intents, cluster } = schedule;
  const planned = PHASES.map((phase) =>
    "changes" in phase && goesAhead(phase, schedule) ? intents.cite(phase.changes(schedule), phase.serves) : [],
  );
  const changes = planned.flat(2);
  // With nothing else to do, what is left to a person is a refusal.
  if (changes.length === 0 && schedule.blocks.failing.length > 0)
    return { stages: [], refusals: schedule.blocks.failing };
  const stages = PHASES.flatMap((phase, index) =>
    "safeguard" in phase
      ? intents.cite([phase.safeguard(schedule, changes, hasFaults)], phase.serves)
      : (planned[index] ?? []),
  );
  return oncePerFile(
    cluster.observed,
    stages.filter((stage) => stage.length > 0),
  );
}
