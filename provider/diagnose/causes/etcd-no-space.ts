import { nodesOf } from "../../model/cluster-state.ts";
import { CONTROLLERS } from "../../model/component.ts";
import { compact, defragment, disarm, quotaOf } from "../../operations/etcd/reclaim-space.ts";
import { step } from "../../operations/operation.ts";
import { withRole } from "../../spec/spec.ts";
import type { Cause, Intent } from "../finding.ts";

/** A member's database has reached its quota, and the whole cluster then takes no writes. */
export const etcdNoSpace: Cause = {
  reason: "EtcdNoSpace",
  manual: { sees: "the alarm NOSPACE", does: "[compacts, defragments and disarms](full-etcd.md)" },
  detect(cluster) {
    const { observed, membershipPlan, spec } = cluster;
    if (!Object.values(observed.members).some(({ alarms }) => alarms.includes("NOSPACE"))) return [];
    const isLeader = (name: string): number => Number(observed.members[name]?.status?.leader ?? false);
    const members = nodesOf([...membershipPlan.kept, ...membershipPlan.leaving])
      .map(({ name }) => name)
      .toSorted((left, right) => isLeader(left) - isLeader(right));
    const stages = [
      members.slice(-1).map((member) => step(cluster, compact, { member })),
      ...members.map((node) => [step(cluster, defragment, { node })]),
      [step(cluster, disarm, { members })],
    ];
    // They end when they cannot renew their leases, and a restart clears their back-off.
    const restarts = withRole(spec, "control-plane").flatMap(({ name }) =>
      CONTROLLERS.map((service): Intent => ({ want: "restart", node: name, service })),
    );
    return [
      {
        message: "etcd's database has reached its quota (alarm NOSPACE), and it takes no writes.",
        evidence: [
          { source: "etcd's alarm list", saw: "NOSPACE" },
          ...members.map((node) => ({
            node,
            source: "etcd's settings",
            saw: `a quota of ${quotaOf(observed.hosts[node])} bytes`,
          })),
        ],
        // A new cluster has other members by then. If its data is still too large, the next run sees the alarm again.
        wants: membershipPlan.newCluster ? [] : [{ want: "steps", phase: "maintainEtcd", stages }, ...restarts],
      },
    ];
  },
};
