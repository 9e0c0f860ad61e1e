import { restoreWarnings, undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { sharedKubeconfigWarnings } from "../../analyze/files/user-kubeconfigs.ts";
import { addsMasters } from "../../analyze/nodes.ts";
import { pausesOnRestart, toleratedFailures } from "../../analyze/quorum.ts";
import { lifecycleOf } from "../../distros/lifecycles.ts";
import { cannotRedefine } from "../../installers/cloning/joins.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { inventoryRefusals } from "../stages/inventory.ts";
import { sweepRefusals, sweepWarnings } from "../stages/sweep.ts";
import type { Step } from "../step.ts";
import { balancerWarnings } from "./balancers.ts";
import { budgetRefusals, podLossRefusals, unreachableLeavers } from "./drains.ts";
import { endpointRefusals, unplacedBalancers } from "./endpoint.ts";
import { alarmRefusals, diskRefusals, redirectRefusals, toolRefusals } from "./etcd.ts";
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
import { servingRequestWarnings } from "./serving-requests.ts";
import { unusedSettings } from "./settings.ts";

export function refusalsFor(situation: Situation, steps: readonly Step[]): Problem[] {
  const unlisted = unlistedNodes(situation, true).filter(
    ({ node }) => !situation.membership.seats.some((seat) => !seat.node && seat.member.name === node),
  );
  const lifecycle = lifecycleOf(situation);
  return [
    ...lifecycle.refusals(situation),
    ...unusedSettings(situation),
    ...inventoryRefusals(situation),
    ...roleRefusals(situation),
    ...unlisted,
    ...endpointRefusals(situation),
    ...reachable(situation).flatMap(({ node, host }) => lifecycle.joinRefusals(situation, node, host)),
    ...signingRefusals(situation, steps),
    ...lastKeyRefusals(situation),
    ...(addsMasters(situation) ? inheritedAddresses(situation) : []),
    ...budgetRefusals(situation),
    ...podLossRefusals(situation),
    ...diskRefusals(situation, steps),
    ...toolRefusals(situation.facts.missingEtcdTools, steps),
    ...alarmRefusals(situation),
    ...loopbackPeerRefusals(situation),
    ...undefinedMembers(situation).flatMap((node) =>
      lifecycle.redefineMember(situation, node).length > 0 ? [] : cannotRedefine(node),
    ),
    ...undecidableFiles(situation),
    ...unreadableFiles(situation),
    ...emptyFileRefusals(situation, steps),
    ...recoveryFlagRefusals(situation),
    ...oversizedFiles(situation),
    ...redirectRefusals(situation),
    ...sweepRefusals(situation),
  ];
}

export function warningsFor(situation: Situation, steps: readonly Step[], deferred: readonly string[]): Problem[] {
  const members = withRole(situation.spec, "etcd").length;
  const pauses = pausesOnRestart(members) && steps.some((step) => step.kind === "edit" && step.guardQuorum);
  const even = `etcd has ${members} members, which survive no more failures (${toleratedFailures(members)}) than ${members - 1} would.`;
  return [
    ...lifecycleOf(situation).warnings(situation),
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
    ...(lifecycleOf(situation).refusals(situation).length > 0 ? [] : sweepWarnings(situation)),
  ];
}
