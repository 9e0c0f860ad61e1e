import { unique } from "../../collections.ts";
import { listOf } from "../../problem.ts";
import type { Cause } from "../finding.ts";

/** An alarm that has no repair, such as CORRUPT. */
export const etcdAlarm: Cause = {
  reason: "EtcdAlarm",
  manual: { sees: "another alarm, such as CORRUPT", does: "refuses, but for a restore or a rebuild" },
  detect({ observed, membershipPlan }) {
    const alarms = unique(Object.values(observed.members).flatMap((member) => member.alarms)).filter(
      (alarm) => alarm !== "NOSPACE",
    );
    if (alarms.length === 0) return [];
    const remedy = "Mend the cause, then run `etcdctl alarm disarm`.";
    const problem = { found: `etcd has raised the alarm ${listOf(alarms)}, and takes no writes.`, remedy };
    return [
      {
        message: `etcd has raised the alarm ${listOf(alarms)}.`,
        evidence: [{ source: "etcd's alarm list", saw: alarms.join(", ") }],
        // A new cluster is the way out of it.
        wants: membershipPlan.newCluster ? [] : [{ want: "operator", problem }],
      },
    ];
  },
};
