import { mapOf, openMoves } from "../../analyze/addresses/moves.ts";
import { restoreWarnings, undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { sharedKubeconfigWarnings } from "../../analyze/files/user-kubeconfigs.ts";
import { addsMasters } from "../../analyze/nodes.ts";
import { present } from "../../collections.ts";
import { describeMap } from "../../formats/address.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Step } from "../../operations/operation.ts";
import type { Problem } from "../../problem.ts";
import type { Installer } from "../installer.ts";
import { dataLossRefusals, restoreObjectsWarnings } from "./backups.ts";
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
import { scanRefusals, scanWarnings } from "./scan.ts";
import { servingRequestWarnings } from "./serving-requests.ts";
import { unusedSettings } from "./settings.ts";

/** What the installer cannot do comes alone, since the rest of its checks would be beside the point. */
function installerRefusals(cluster: ClusterState, { unsupported, refusals }: Installer): Problem[] {
  const { addressChange, newCluster } = unsupported;
  const open = openMoves(cluster.ledger);
  const moves = [describeMap(mapOf(open)), ...open.map(({ endpoint }) => endpoint?.to)].filter(Boolean);
  const ruledOut = present([
    ...moves.map(
      (move) => addressChange && { ...addressChange, found: `An address changes (${move}). ${addressChange.found}` },
    ),
    cluster.membershipPlan.newCluster && newCluster,
  ]);
  return ruledOut.length > 0 ? ruledOut : (refusals?.(cluster) ?? []);
}

function manifestRefusals(cluster: ClusterState, { restoreManifest }: Installer): Problem[] {
  const found = "etcd's data is there, but not its manifest or unit, and no sibling has one that would fit.";
  return undefinedMembers(cluster)
    .filter((node) => !restoreManifest?.(cluster, node).length)
    .map(({ name }) => ({ node: name, found, remedy: "Put the file back." }));
}

export function refusalsFor(cluster: ClusterState, installer: Installer, steps: readonly Step[]): Problem[] {
  const unlisted = unlistedNodes(cluster, true).filter(
    ({ node }) => !cluster.membership.members.some((member) => !member.node && member.entry.name === node),
  );
  return [
    ...installerRefusals(cluster, installer),
    ...dataLossRefusals(cluster),
    ...unusedSettings(cluster),
    ...roleRefusals(cluster),
    ...unlisted,
    ...endpointRefusals(cluster),
    ...reachable(cluster).flatMap(({ node, host }) => installer.joinRefusals(cluster, node, host)),
    ...signingRefusals(cluster, steps),
    ...lastKeyRefusals(cluster),
    ...(addsMasters(cluster) ? inheritedAddresses(cluster) : []),
    ...budgetRefusals(cluster),
    ...podLossRefusals(cluster),
    ...diskRefusals(cluster, steps),
    ...toolRefusals(cluster.observed.missingEtcdTools, steps),
    ...loopbackPeerRefusals(cluster),
    ...manifestRefusals(cluster, installer),
    ...undecidableFiles(cluster),
    ...unreadableFiles(cluster, steps),
    ...emptyFileRefusals(cluster, steps),
    ...recoveryFlagRefusals(cluster),
    ...oversizedFiles(cluster),
    ...redirectRefusals(cluster),
    ...scanRefusals(cluster),
  ];
}

export function warningsFor(
  cluster: ClusterState,
  installer: Installer,
  steps: readonly Step[],
  deferred: readonly string[],
): Problem[] {
  return [
    ...installer.warnings(cluster),
    ...cluster.warnings,
    ...unlistedNodes(cluster, false),
    ...unreachableLeavers(cluster),
    ...unplacedBalancers(cluster),
    ...deferred.map((node) => ({
      node,
      found: "its etcd settings stay pending: a restart now would cost the quorum.",
    })),
    ...(addsMasters(cluster) ? [] : inheritedAddresses(cluster)),
    ...balancerWarnings(cluster),
    ...unreadEdits(cluster, steps),
    ...oversizedWarnings(cluster),
    ...sharedKubeconfigWarnings(cluster),
    ...servingRequestWarnings(cluster),
    ...expiryWarnings(cluster),
    ...restoreWarnings(cluster.spec, cluster.observed, cluster.recorded, cluster.membershipPlan),
    ...restoreObjectsWarnings(cluster),
    ...clockWarnings(cluster),
    ...emptyFileWarnings(cluster, steps),
    // What would follow a move is of no use where the distribution rules the repair out.
    ...(installerRefusals(cluster, installer).length > 0 ? [] : scanWarnings(cluster)),
  ];
}
