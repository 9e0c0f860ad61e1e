import { unique } from "../../collections.ts";
import { nodesOf } from "../../model/cluster-state.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import { disarmCorrupt } from "../../operations/etcd/disarm-corrupt.ts";
import { step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { partsOn, toRestartIfDown } from "../detecting.ts";
import type { Cause, Intent } from "../finding.ts";

/** Any alarm but NOSPACE. CORRUPT is taken back once the members that stay have the same data. */
export const etcdAlarm: Cause = {
  reason: "EtcdAlarm",
  manual: {
    sees: "the alarm CORRUPT",
    does: "[disarms it](damaged-etcd.md) if most members have the same data, and rejoins the others",
  },
  detect(cluster) {
    const { observed, membershipPlan, spec } = cluster;
    const alarms = unique(Object.values(observed.members).flatMap((member) => member.alarms)).filter(
      (alarm) => alarm !== "NOSPACE",
    );
    if (alarms.length === 0) return [];
    const members = nodesOf(membershipPlan.kept)
      .map(({ name }) => name)
      .sort();
    const hashes = unique(members.map((name) => observed.members[name]?.hash?.value));
    const agree = alarms.join() === "CORRUPT" && hashes.length === 1 && hashes[0] !== undefined;
    const remedy = "Mend the cause, then run `etcdctl alarm disarm`; or name a snapshot under kubemend:restore.";
    const problem = { found: `etcd has raised the alarm ${listOf(alarms)}, and takes no writes.`, remedy };
    // The controllers end once they cannot renew their leases.
    const restarts = withRole(spec, "control-plane").flatMap(({ name }) =>
      CONTROL_PLANE.map((service) => toRestartIfDown(name, service)),
    );
    const wants: Intent[] = agree
      ? [{ want: "steps", phase: "maintainEtcd", stages: [[step(cluster, disarmCorrupt, { members })]] }, ...restarts]
      : [{ want: "operator", problem }];
    return [
      {
        message: `etcd has raised the alarm ${listOf(alarms)}.`,
        evidence: [{ source: "etcd's alarm list", saw: alarms.join(", ") }],
        breaks: withRole(spec, "etcd").flatMap(({ name }) => partsOn(name, ["etcd"])),
        // A new cluster is the way out of it.
        wants: membershipPlan.newCluster ? [] : wants,
      },
    ];
  },
};
