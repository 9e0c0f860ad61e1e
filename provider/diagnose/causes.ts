import { addressChanged } from "./causes/address-changed.ts";
import { addressMisconfigured } from "./causes/address-misconfigured.ts";
import { addressMisreported } from "./causes/address-misreported.ts";
import { apiServerDown } from "./causes/api-server-down.ts";
import { certificateExpired } from "./causes/certificate-expired.ts";
import { certificateNotYetValid } from "./causes/certificate-not-yet-valid.ts";
import { componentMissing } from "./causes/component-missing.ts";
import { componentNotRunning } from "./causes/component-not-running.ts";
import { duplicateManifest } from "./causes/duplicate-manifest.ts";
import { endpointChanged } from "./causes/endpoint-changed.ts";
import { etcdAlarm } from "./causes/etcd-alarm.ts";
import { etcdManifestMissing } from "./causes/etcd-manifest-missing.ts";
import { etcdNoSpace } from "./causes/etcd-no-space.ts";
import { fileEmpty } from "./causes/file-empty.ts";
import { filesOutOfDate } from "./causes/files-out-of-date.ts";
import { forceNewClusterLeft } from "./causes/force-new-cluster-left.ts";
import { hostBlank } from "./causes/host-blank.ts";
import { hostUnreachable } from "./causes/host-unreachable.ts";
import { inventoryOutOfDate } from "./causes/inventory-out-of-date.ts";
import { kubeletCertificateExpired } from "./causes/kubelet-certificate-expired.ts";
import { labelsDiffer } from "./causes/labels-differ.ts";
import { learnerNotPromoted } from "./causes/learner-not-promoted.ts";
import { ledgerOutOfDate } from "./causes/ledger-out-of-date.ts";
import { memberDataDamaged } from "./causes/member-data-damaged.ts";
import { memberDataLost } from "./causes/member-data-lost.ts";
import { memberUnhealthy } from "./causes/member-unhealthy.ts";
import { noLeader } from "./causes/no-leader.ts";
import { noQuorum } from "./causes/no-quorum.ts";
import { nodeLeaves } from "./causes/node-leaves.ts";
import { nodeNotJoined } from "./causes/node-not-joined.ts";
import { nodeNotReady } from "./causes/node-not-ready.ts";
import { peerUrlOutOfDate } from "./causes/peer-url-out-of-date.ts";
import { podsMountOldAddress } from "./causes/pods-mount-old-address.ts";
import { repairInterrupted } from "./causes/repair-interrupted.ts";
import { restoreRequested } from "./causes/restore-requested.ts";
import { rewriteRequested } from "./causes/rewrite-requested.ts";
import { roleAdded } from "./causes/role-added.ts";
import { serviceNotRunning } from "./causes/service-not-running.ts";
import { servingCertificatePending } from "./causes/serving-certificate-pending.ts";
import { splitBrain } from "./causes/split-brain.ts";
import { staleMember } from "./causes/stale-member.ts";
import type { Cause } from "./finding.ts";

/** In the order in which they are printed: causes first, then their symptoms, then what is merely to change. */
export const CAUSES: readonly Cause[] = [
  serviceNotRunning,
  hostUnreachable,
  hostBlank,
  memberDataLost,
  nodeNotJoined,
  componentMissing,
  roleAdded,
  nodeLeaves,
  addressChanged,
  endpointChanged,
  addressMisconfigured,
  addressMisreported,
  certificateExpired,
  certificateNotYetValid,
  kubeletCertificateExpired,
  servingCertificatePending,
  fileEmpty,
  forceNewClusterLeft,
  duplicateManifest,
  memberDataDamaged,
  etcdManifestMissing,
  memberUnhealthy,
  noQuorum,
  restoreRequested,
  splitBrain,
  staleMember,
  learnerNotPromoted,
  peerUrlOutOfDate,
  etcdNoSpace,
  etcdAlarm,
  apiServerDown,
  noLeader,
  componentNotRunning,
  nodeNotReady,
  repairInterrupted,
  filesOutOfDate,
  labelsDiffer,
  inventoryOutOfDate,
  rewriteRequested,
  podsMountOldAddress,
  ledgerOutOfDate,
];
