// What works changes one host at a time.
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { hasRecoveryFlags } from "../../analyze/files/recovery-flags.ts";
import { mayRestartOne } from "../../analyze/quorum.ts";
import { nodesOf } from "../../model/cluster-state.ts";
import { type HostPart, MASTER_PARTS } from "../../model/component.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { type Stage, step } from "../../operations/operation.ts";
import { peerUrlSteps } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

/** Updates working members and masters, and waits for each before the next. The leader goes last. */
function roll(schedule: Schedule, afterJoins: boolean): Stage[] {
  const { cluster, masters, updates } = schedule;
  const { membershipPlan, observed } = cluster;
  const voters =
    membershipPlan.kept.length + membershipPlan.leaving.length + (afterJoins ? membershipPlan.joining.length : 0);
  const working =
    voters - nodesOf(membershipPlan.kept).filter(({ name }) => schedule.blocks.staysDown(name, "etcd")).length;
  const isLeader = ({ node }: NodeWithHost): number => Number(observed.members[node.name]?.status?.leader ?? false);
  return schedule.targets
    .toSorted((left, right) => isLeader(left) - isLeader(right))
    .flatMap((target): Stage[] => {
      const member = schedule.memberOn(target);
      // A restart that can wait does so until the joins have made the cluster stronger.
      // A flag that forces a new cluster cannot: at the next start it would evict whoever has joined.
      const cannotWait = hasRecoveryFlags(target.host) || (member !== undefined && hasStaleUrl(cluster, member));
      const due = member ? afterJoins || cannotWait : afterJoins && membershipPlan.newCluster?.node === target.node;
      const safe =
        !member || mayRestartOne(voters + membershipPlan.unreachable.length, working) || !updates.restartsEtcd(target);
      if (due && !safe) schedule.deferred.add(target.node.name);
      const master = masters.includes(target) && (afterJoins || !schedule.comesLater(target));
      const parts: HostPart[] = [...(due && safe ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
      const update = updates.update(target, parts, { nodeLists: afterJoins, serving: true });
      const restarts = (name: string): boolean => update.some((one) => restartsService(one, name));
      return [
        update,
        member && restarts("etcd") ? peerUrlSteps(cluster, [member]) : [],
        restarts("kube-apiserver") && masters.includes(target)
          ? [step(cluster, awaitApi, { node: target.node.name })]
          : [],
      ];
    });
}

export function rollBeforeJoins(schedule: Schedule): Stage[] {
  return schedule.expectsJoins ? roll(schedule, false) : [];
}

export function rollAfterJoins(schedule: Schedule): Stage[] {
  return roll(schedule, true);
}

export function updateHostFiles({ targets, updates }: Schedule): Stage[] {
  return [targets.flatMap((target) => updates.update(target, ["host"], { nodeLists: true }))];
}

export function updateWorkers({ workers, updates }: Schedule, nodeLists = true): Stage[] {
  return [
    workers
      .filter(({ host }) => host.components.kubelet)
      .flatMap((target) => updates.update(target, ["kubelet"], { nodeLists })),
  ];
}
