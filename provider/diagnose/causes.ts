import { addonMissing } from "./causes/addon-missing.ts";
import { addressChanged } from "./causes/address-changed.ts";
import { addressMisconfigured } from "./causes/address-misconfigured.ts";
import { addressMisreported } from "./causes/address-misreported.ts";
import { apiServerDown } from "./causes/api-server-down.ts";
import { authorityExpired } from "./causes/authority-expired.ts";
import { backupScheduleDiffers } from "./causes/backup-schedule-differs.ts";
import { balancerDown } from "./causes/balancer-down.ts";
import { certificateExpired } from "./causes/certificate-expired.ts";
import { certificateNotReloaded } from "./causes/certificate-not-reloaded.ts";
import { certificateNotYetValid } from "./causes/certificate-not-yet-valid.ts";
import { clockWrong } from "./causes/clock-wrong.ts";
import { componentMissing } from "./causes/component-missing.ts";
import { componentNotRunning } from "./causes/component-not-running.ts";
import { diskFull } from "./causes/disk-full.ts";
import { diskSlow } from "./causes/disk-slow.ts";
import { duplicateManifest } from "./causes/duplicate-manifest.ts";
import { endpointChanged } from "./causes/endpoint-changed.ts";
import { endpointUnreachable } from "./causes/endpoint-unreachable.ts";
import { etcdAlarm } from "./causes/etcd-alarm.ts";
import { etcdEmptied } from "./causes/etcd-emptied.ts";
import { etcdManifestMissing } from "./causes/etcd-manifest-missing.ts";
import { etcdNoSpace } from "./causes/etcd-no-space.ts";
import { fileEmpty } from "./causes/file-empty.ts";
import { fileLost } from "./causes/file-lost.ts";
import { filesOutOfDate } from "./causes/files-out-of-date.ts";
import { forceNewClusterLeft } from "./causes/force-new-cluster-left.ts";
import { hostBlank } from "./causes/host-blank.ts";
import { hostNameChanged } from "./causes/host-name-changed.ts";
import { hostUnreachable } from "./causes/host-unreachable.ts";
import { hostsEntryLost } from "./causes/hosts-entry-lost.ts";
import { imageMissing } from "./causes/image-missing.ts";
import { inventoryOutOfDate } from "./causes/inventory-out-of-date.ts";
import { kernelSettingLost } from "./causes/kernel-setting-lost.ts";
import { kubeletCertificateExpired } from "./causes/kubelet-certificate-expired.ts";
import { labelsDiffer } from "./causes/labels-differ.ts";
import { learnerNotPromoted } from "./causes/learner-not-promoted.ts";
import { ledgerOutOfDate } from "./causes/ledger-out-of-date.ts";
import { memberDataDamaged } from "./causes/member-data-damaged.ts";
import { memberDataLost } from "./causes/member-data-lost.ts";
import { memberUnhealthy } from "./causes/member-unhealthy.ts";
import { membersDiffer } from "./causes/members-differ.ts";
import { noLeader } from "./causes/no-leader.ts";
import { noQuorum } from "./causes/no-quorum.ts";
import { nodeDeleted } from "./causes/node-deleted.ts";
import { nodeLeaves } from "./causes/node-leaves.ts";
import { nodeNotJoined } from "./causes/node-not-joined.ts";
import { nodeNotReady } from "./causes/node-not-ready.ts";
import { objectsToRestore } from "./causes/objects-to-restore.ts";
import { peerUrlOutOfDate } from "./causes/peer-url-out-of-date.ts";
import { podsMountOldAddress } from "./causes/pods-mount-old-address.ts";
import { portClosed } from "./causes/port-closed.ts";
import { repairInterrupted } from "./causes/repair-interrupted.ts";
import { restoreRequested } from "./causes/restore-requested.ts";
import { rewriteRequested } from "./causes/rewrite-requested.ts";
import { roleAdded } from "./causes/role-added.ts";
import { runtimeWithoutCri } from "./causes/runtime-without-cri.ts";
import { serviceNotRunning } from "./causes/service-not-running.ts";
import { servingCertificatePending } from "./causes/serving-certificate-pending.ts";
import { splitBrain } from "./causes/split-brain.ts";
import { staleMember } from "./causes/stale-member.ts";
import { swapOn } from "./causes/swap-on.ts";
import { TRAFFIC_CAUSES } from "./causes/traffic-fails.ts";
import { unitStopped } from "./causes/unit-stopped.ts";
import { unknownFault } from "./causes/unknown-fault.ts";
import { versionSkew } from "./causes/version-skew.ts";
import { webhookBypassed } from "./causes/webhook-bypassed.ts";
import { webhookDown } from "./causes/webhook-down.ts";
import { workersUnschedulable } from "./causes/workers-unschedulable.ts";
import type { Cause } from "./finding.ts";

/** Causes first, a host's in the order of its chain; then their symptoms; then what is merely to change. */
export const CAUSES: readonly Cause[] = [
  diskFull,
  clockWrong,
  unitStopped,
  runtimeWithoutCri,
  swapOn,
  kernelSettingLost,
  hostNameChanged,
  hostsEntryLost,
  fileLost,
  imageMissing,
  balancerDown,
  portClosed,
  diskSlow,
  versionSkew,
  etcdEmptied,
  serviceNotRunning,
  hostUnreachable,
  hostBlank,
  memberDataLost,
  memberDataDamaged,
  nodeNotJoined,
  componentMissing,
  roleAdded,
  nodeLeaves,
  addressChanged,
  endpointChanged,
  addressMisconfigured,
  addressMisreported,
  authorityExpired,
  certificateExpired,
  certificateNotReloaded,
  certificateNotYetValid,
  kubeletCertificateExpired,
  servingCertificatePending,
  fileEmpty,
  forceNewClusterLeft,
  duplicateManifest,
  membersDiffer,
  nodeDeleted,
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
  endpointUnreachable,
  componentNotRunning,
  nodeNotReady,
  workersUnschedulable,
  webhookDown,
  addonMissing,
  ...TRAFFIC_CAUSES,
  webhookBypassed,
  repairInterrupted,
  filesOutOfDate,
  labelsDiffer,
  inventoryOutOfDate,
  rewriteRequested,
  podsMountOldAddress,
  objectsToRestore,
  backupScheduleDiffers,
  ledgerOutOfDate,
  unknownFault,
];

/** These can be why a server does not answer, and need no answer of its to be seen. */
export const CAUSES_OF_SILENCE: readonly Cause[] = [diskFull, clockWrong, portClosed, diskSlow];
