import { timerFiles } from "../../analyze/backups/timer.ts";
import { BACKUP_TIMER, TIMER_FILES } from "../../formats/backup-places.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { scheduleBackups, unscheduleBackups } from "../../operations/host/schedule-backups.ts";
import { step, type Step } from "../../operations/operation.ts";
import type { BackupSchedule, NodeSpec } from "../../spec/spec.ts";
import type { Cause, Detection } from "../finding.ts";

/** What is amiss with a host's timer, if anything. */
function difference(
  { observed, membershipPlan }: ClusterState,
  target: NodeWithHost,
  schedule: BackupSchedule,
): string | undefined {
  const { files, backupTimer } = target.host;
  if (!backupTimer) return "it is not installed";
  if (!backupTimer.isRunning) return "it is stopped or disabled";
  if (files[TIMER_FILES.ship]?.hash !== observed.shipHash) return "its command for shipping differs";
  const wanted = membershipPlan.joining.includes(target.node) ? undefined : timerFiles(target, schedule);
  const isRight = wanted && Object.entries(wanted).every(([path, content]) => files[path]?.content === content);
  return isRight ? undefined : "it does not fit the stack, or the host as it will be";
}

function onHost(cluster: ClusterState, target: NodeWithHost): { saw: string; due: Step } | undefined {
  const [{ backups }, { name: node, roles }] = [cluster.spec, target.node];
  if (backups && roles.includes("etcd")) {
    const saw = difference(cluster, target, backups);
    return saw ? { saw, due: step(cluster, scheduleBackups, { node, schedule: backups }) } : undefined;
  }
  const isInstalled = Object.values(TIMER_FILES).some((path) => path in target.host.files);
  const isUnwanted = backups === false || !roles.includes("etcd");
  return isInstalled && isUnwanted
    ? { saw: "it is installed", due: step(cluster, unscheduleBackups, { node }) }
    : undefined;
}

export const backupScheduleDiffers: Cause = {
  reason: "BackupScheduleDiffers",
  manual: {
    change: true,
    sees: "a host's timer for backups is not as `kubemend:backups` says",
    does: "[installs or removes it](../backups.md#a-schedule)",
  },
  detect(cluster) {
    const { spec, observed, distro, recorded } = cluster;
    // A host without roles may be a member of another cluster.
    const isOurs = ({ name, roles }: NodeSpec): boolean =>
      roles.length > 0 || Boolean(recorded.nodes[name]?.roles.length);
    return (distro.schedulesSnapshots ? [] : spec.nodes.filter(isOurs)).flatMap((node): Detection[] => {
      const host = observed.hosts[node.name];
      const found = host && onHost(cluster, { node, host });
      if (!found) return [];
      return [
        {
          node: node.name,
          kind: "change",
          message: `The timer for backups on ${node.name} is not as declared.`,
          evidence: [{ node: node.name, source: BACKUP_TIMER, saw: found.saw }],
          wants: [{ want: "steps", phase: "afterApiWrites", stages: [[found.due]], together: true }],
        },
      ];
    });
  },
};
