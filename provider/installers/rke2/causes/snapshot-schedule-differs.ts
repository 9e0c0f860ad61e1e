import { inStack } from "../../../diagnose/detecting.ts";
import type { Cause, Detection, Intent } from "../../../diagnose/finding.ts";
import type { Host } from "../../../model/host.ts";
import type { BackupSchedule } from "../../../spec/spec.ts";
import { isOn, settingOf } from "../config.ts";
import { rke2Nodes, startsComponents } from "../joins.ts";
import { settingEdits } from "../setup.ts";

const SCHEDULE = "etcd-snapshot-schedule-cron";
const RETENTION = "etcd-snapshot-retention";
const DISABLED = "etcd-disable-snapshots";
const DEFAULTS = { [SCHEDULE]: "0 */12 * * *", [RETENTION]: "5" };

/** Only a schedule of the form that kubemend writes is taken back. */
function wantedSettings(backups: BackupSchedule | false, host: Host): Record<string, string> {
  if (!backups) return /^@every \d+m$/.test(settingOf(host, SCHEDULE)) ? DEFAULTS : {};
  return {
    [SCHEDULE]: `@every ${backups.minutes}m`,
    [RETENTION]: String(backups.keep),
    ...(isOn(host, DISABLED) && { [DISABLED]: "false" }),
  };
}

export const snapshotScheduleDiffers: Cause = {
  reason: "SnapshotScheduleDiffers",
  manual: {
    change: true,
    sees: "RKE2: its schedule for snapshots is not that of `kubemend:backups`",
    does: "[sets it](../backups.md#a-schedule), and restarts one server at a time",
  },
  detect(cluster) {
    const { backups } = cluster.spec;
    if (backups === undefined) return [];
    return rke2Nodes(cluster).flatMap(({ node, host }): Detection[] => {
      const due = Object.entries(wantedSettings(backups, host)).filter(
        ([name, value]) => settingOf(host, name) !== value,
      );
      // A newcomer gets the settings of a sibling.
      if (due.length === 0 || !node.roles.includes("etcd") || startsComponents(cluster, node)) return [];
      const edits = settingEdits(host, Object.fromEntries(due));
      return [
        {
          node: node.name,
          kind: "change",
          message: `RKE2 on ${node.name} takes snapshots on another schedule.`,
          evidence: [inStack(node.name, "it has kubemend:backups")],
          wants: [
            ...edits.map((edit): Intent => ({ want: "edit", node: node.name, part: "etcd", edit })),
            { want: "restart", node: node.name, service: "etcd" },
          ],
        },
      ];
    });
  },
};
