import { describeAge, listBackups } from "../../analyze/backups/list.ts";
import { notChecked, type Unchecked } from "../../analyze/workloads/verdict.ts";
import { TIMER_FILES } from "../../formats/backup-places.ts";
import { oneLine } from "../../formats/text.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { type Spec, withRole } from "../../spec/spec.ts";
import type { RiskCheck } from "./risk.ts";

const MINUTE = 60_000;
const WITHOUT_SCHEDULE = 48 * 60 * MINUTE;
const TO_SCHEDULE = "Add `kubemend:backups: {every: 6h, keep: 8}` to the stack, and run `pulumi up`.";

/** One run may be missed, and a large snapshot takes its time. */
const oldestAllowed = ({ backups }: Spec): number => (backups ? (2 * backups.minutes + 10) * MINUTE : WITHOUT_SCHEDULE);

/** Where a host was not read, it may have the backup that the others lack. */
function lacking({ spec, observed }: ClusterState, found: string): (Problem | Unchecked)[] {
  const hosts = withRole(spec, "etcd").map(({ name }) => observed.hosts[name]);
  if (hosts.some((host) => !host)) return [notChecked("etcd has a recent backup", "an etcd host was not reached")];
  const remedy = spec.backups
    ? "Run `pulumi up` if the preview has steps, or else see `journalctl -u kubemend-backup` on the etcd hosts."
    : TO_SCHEDULE;
  return [{ found, remedy }];
}

export const noBackup: RiskCheck = {
  reason: "NoBackup",
  sees: "no [backup](backups.md#where-kubemend-looks) of etcd was found",
  detect(cluster) {
    const { spec, observed } = cluster;
    const wasListed = Object.values(observed.hosts).some(({ snapshots }) => snapshots);
    return wasListed && listBackups(spec, observed).length === 0
      ? lacking(cluster, "No backup of etcd was found.")
      : [];
  },
};

export const backupStale: RiskCheck = {
  reason: "BackupStale",
  sees: "the newest backup is older than two periods of the schedule and ten minutes or, without one, than two days",
  detect(cluster) {
    const { spec, observed } = cluster;
    const [newest] = listBackups(spec, observed);
    const age = observed.now - (newest?.savedAt ?? observed.now);
    return age > oldestAllowed(spec) ? lacking(cluster, `The newest backup of etcd is ${describeAge(age)} old.`) : [];
  },
};

export const backupFails: RiskCheck = {
  reason: "BackupFails",
  sees: "a host's last scheduled backup has failed, or was not shipped",
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host: { backupTimer } }) =>
      backupTimer?.error
        ? {
            node: node.name,
            found: `its last scheduled backup has failed: ${oneLine(backupTimer.error)}.`,
            remedy: `Mend that, and try \`sh ${TIMER_FILES.script} now\` there.`,
          }
        : [],
    ),
};
