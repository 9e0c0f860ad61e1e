import { mapOf, openMoves } from "../../analyze/addresses/moves.ts";
import { restoreWarnings, undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { sharedKubeconfigWarnings } from "../../analyze/files/user-kubeconfigs.ts";
import { addsMasters } from "../../analyze/nodes.ts";
import { pausesOnRestart, toleratedFailures } from "../../analyze/quorum.ts";
import { present } from "../../collections.ts";
import { describeMap } from "../../formats/address.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { type Step, stepsOf } from "../../operations/operation.ts";
import type { Problem } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import type { Installer } from "../installer.ts";
import { balancerWarnings } from "./balancers.ts";
import { budgetRefusals, podLossRefusals, unreachableLeavers } from "./drains.ts";
import { endpointRefusals, unplacedBalancers } from "./endpoint.ts";
import { diskRefusals, redirectRefusals, toolRefusals } from "./etcd.ts";
import { clockWarnings, expiryWarnings } from "./expiry.ts";
import {
  inheritedAddresses,
  oversizedFiles,
  oversizedWarnings,
  undecidableFiles,
  unreadableFiles,
  unreadEdits,
} from "./host-files.ts";
import { lastKeyRefusals, signingRefusals } from "./keys.ts";
import { emptyFileRefusals, emptyFileWarnings, recoveryFlagRefusals } from "./needed-files.ts";
import { loopbackPeerRefusals } from "./peer-urls.ts";
import { roleRefusals, unlistedNodes } from "./roles.ts";
import { sweepRefusals, sweepWarnings } from "./scan.ts";
import { servingRequestWarnings } from "./serving-requests.ts";
import { unusedSettings } from "./settings.ts";

/** What the installer cannot do comes alone, since the rest of its checks would be beside the point. */
function installerRefusals(situation: Situation, { unsupported, refusals }: Installer): Problem[] {
  const { addressChange, newCluster } = unsupported;
  const open = openMoves(situation.ledger);
  const moves = [describeMap(mapOf(open)), ...open.map(({ endpoint }) => endpoint?.to)].filter(Boolean);
  const ruledOut = present([
    ...moves.map(
      (move) => addressChange && { ...addressChange, found: `An address changes (${move}). ${addressChange.found}` },
    ),
    situation.course.refound && newCluster,
  ]);
  return ruledOut.length > 0 ? ruledOut : (refusals?.(situation) ?? []);
}

function manifestRefusals(situation: Situation, { restoreManifest }: Installer): Problem[] {
  const found = "etcd's data is there, but not its manifest or unit, and no sibling has one that would fit.";
  return undefinedMembers(situation)
    .filter((node) => !restoreManifest?.(situation, node).length)
    .map(({ name }) => ({ node: name, found, remedy: "Put the file back." }));
}

export function refusalsFor(situation: Situation, installer: Installer, steps: readonly Step[]): Problem[] {
  const unlisted = unlistedNodes(situation, true).filter(
    ({ node }) => !situation.membership.seats.some((seat) => !seat.node && seat.member.name === node),
  );
  return [
    ...installerRefusals(situation, installer),
    ...unusedSettings(situation),
    ...roleRefusals(situation),
    ...unlisted,
    ...endpointRefusals(situation),
    ...reachable(situation).flatMap(({ node, host }) => installer.joinRefusals(situation, node, host)),
    ...signingRefusals(situation, steps),
    ...lastKeyRefusals(situation),
    ...(addsMasters(situation) ? inheritedAddresses(situation) : []),
    ...budgetRefusals(situation),
    ...podLossRefusals(situation),
    ...diskRefusals(situation, steps),
    ...toolRefusals(situation.facts.missingEtcdTools, steps),
    ...loopbackPeerRefusals(situation),
    ...manifestRefusals(situation, installer),
    ...undecidableFiles(situation),
    ...unreadableFiles(situation),
    ...emptyFileRefusals(situation, steps),
    ...recoveryFlagRefusals(situation),
    ...oversizedFiles(situation),
    ...redirectRefusals(situation),
    ...sweepRefusals(situation),
  ];
}

export function warningsFor(
  situation: Situation,
  installer: Installer,
  steps: readonly Step[],
  deferred: readonly string[],
): Problem[] {
  const members = withRole(situation.spec, "etcd").length;
  const pauses = pausesOnRestart(members) && stepsOf(steps, updateHost).some(({ guardQuorum }) => guardQuorum);
  const even = `etcd has ${members} members, which survive no more failures (${toleratedFailures(members)}) than ${members - 1} would.`;
  return [
    ...installer.warnings(situation),
    ...situation.warnings,
    ...unlistedNodes(situation, false),
    ...unreachableLeavers(situation),
    ...unplacedBalancers(situation),
    ...(members > 0 && members % 2 === 0
      ? [{ found: even, remedy: "An even number gains nothing: use an odd one." }]
      : []),
    ...(pauses ? [{ found: "With fewer than three members, the API pauses while etcd restarts." }] : []),
    ...deferred.map((node) => ({
      node,
      found: "its etcd settings stay pending: a restart now would cost the quorum.",
    })),
    ...(addsMasters(situation) ? [] : inheritedAddresses(situation)),
    ...balancerWarnings(situation),
    ...unreadEdits(situation, steps),
    ...oversizedWarnings(situation),
    ...sharedKubeconfigWarnings(situation),
    ...servingRequestWarnings(situation),
    ...expiryWarnings(situation),
    ...restoreWarnings(situation.spec, situation.facts, situation.recorded, situation.course),
    ...clockWarnings(situation),
    ...emptyFileWarnings(situation, steps),
    // What would follow a move is of no use where the distribution rules the repair out.
    ...(installerRefusals(situation, installer).length > 0 ? [] : sweepWarnings(situation)),
  ];
}
