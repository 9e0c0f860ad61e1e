// What works changes one host at a time.
import { clusterTime } from "../../analyze/clocks.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { startsLater } from "../../analyze/files/certificates.ts";
import { hasRecoveryFlags } from "../../analyze/files/recovery-flags.ts";
import { neededFiles } from "../../analyze/host/needed-files.ts";
import { mayRestartOne } from "../../analyze/quorum.ts";
import { nodesOf } from "../../model/cluster-state.ts";
import { type HostPart, MASTER_PARTS } from "../../model/component.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { type Stage, step } from "../../operations/operation.ts";
import { peerUrlSteps } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

function mayRestartMember({ cluster: { membershipPlan }, blocks }: Schedule, afterJoins: boolean): boolean {
  const voters =
    membershipPlan.kept.length + membershipPlan.leaving.length + (afterJoins ? membershipPlan.joining.length : 0);
  const working = voters - nodesOf(membershipPlan.kept).filter(({ name }) => blocks.staysDown(name, "etcd")).length;
  return mayRestartOne(voters + membershipPlan.unreachable.length, working);
}

function leaderLast({ cluster, targets }: Schedule): NodeWithHost[] {
  const isLeader = ({ node }: NodeWithHost): number =>
    Number(cluster.observed.members[node.name]?.status?.leader ?? false);
  return targets.toSorted((left, right) => isLeader(left) - isLeader(right));
}

/** Such a member may well run and vote, but an API server that starts refuses its certificate. */
export function renewRefusedMembers(schedule: Schedule): Stage[] {
  const { cluster, updates, starting } = schedule;
  if (starting.size === 0) return [];
  const now = clusterTime(cluster.observed);
  return leaderLast(schedule).flatMap((target): Stage[] => {
    const { node, host } = target;
    const member = schedule.memberOn(target);
    const served = neededFiles(host).filter(({ component }) => component === "etcd");
    const isRefused = host.certificates.some(
      (one) =>
        served.some(({ path }) => path === one.path) && (one.notAfter < now || startsLater(cluster, target, one)),
    );
    if (!member || !isRefused) return [];
    const restarts = updates.restartsEtcd(target);
    if (restarts && !mayRestartMember(schedule, false)) return [];
    const update = updates.update(target, ["etcd"], { nodeLists: !schedule.expectsJoins, serving: true });
    const wasServing = !starting.has(node.name) && update.some((one) => restartsService(one, "kube-apiserver"));
    return [
      update,
      restarts ? peerUrlSteps(cluster, [member]) : [],
      wasServing ? [step(cluster, awaitApi, { node: node.name })] : [],
    ];
  });
}

/** Updates working members and masters, and waits for each before the next. The leader goes last. */
function roll(schedule: Schedule, afterJoins: boolean): Stage[] {
  const { cluster, masters, updates } = schedule;
  const { membershipPlan } = cluster;
  return leaderLast(schedule).flatMap((target): Stage[] => {
    const member = schedule.memberOn(target);
    // A restart that can wait does so until the joins have made the cluster stronger.
    // A flag that forces a new cluster cannot: at the next start it would evict whoever has joined.
    const cannotWait = hasRecoveryFlags(target.host) || (member !== undefined && hasStaleUrl(cluster, member));
    const due = member ? afterJoins || cannotWait : afterJoins && membershipPlan.newCluster?.node === target.node;
    const safe = !member || mayRestartMember(schedule, afterJoins) || !updates.restartsEtcd(target);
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
