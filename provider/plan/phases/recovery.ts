// What is down is mended all at once.
import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { mapFor } from "../../analyze/files/context.ts";
import { hasRecoveryFlags } from "../../analyze/files/recovery-flags.ts";
import { apiServerHealth } from "../../analyze/health.ts";
import { hasQuorum, pausesOnRestart } from "../../analyze/quorum.ts";
import { addressesIn } from "../../formats/address.ts";
import { type ClusterState, type Member, nodesOf } from "../../model/cluster-state.ts";
import { type HostPart, MASTER_PARTS } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { peerUrlSteps, removalStep } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

/** If fewer members answer us than a quorum takes, some that do not answer are voting all the same. */
function isVoting({ membershipPlan, membership }: ClusterState, member: Member): boolean {
  const voters = membership.members.filter(({ entry }) => !entry.learner);
  const answering = voters.filter(({ state }) => state === "healthy").length;
  return (
    member.state === "healthy" || (membershipPlan.quorum && member.isActivePeer && !hasQuorum(voters.length, answering))
  );
}

/** A live move has started every member, and waited for it, in its turn. */
function membersToRecover({ cluster, live, blocks }: Schedule): readonly Member[] {
  return live ? [] : cluster.membershipPlan.kept.filter(({ node }) => !blocks.staysDown(node?.name ?? "", "etcd"));
}

export function archiveStaleData({ cluster, installer, newCluster }: Schedule): readonly Stage[] {
  return (
    newCluster?.before ?? [
      cluster.membershipPlan.archiving.map(({ name }) => step(cluster, installer.archiveData, { node: name })),
    ]
  );
}

/** While there is a quorum, a member that runs may be part of it by the time that it restarts. */
function oneMemberAtATime({ membershipPlan, observed }: ClusterState, updates: Stage): Stage[] {
  const isRunning = (one: Step): boolean =>
    restartsService(one, "etcd") && observed.hosts[one.node ?? ""]?.startedAt.etcd !== undefined;
  const later = membershipPlan.quorum && !membershipPlan.newCluster ? updates.filter(isRunning).slice(1) : [];
  return [updates.filter((one) => !later.includes(one)), ...later.map((one) => [one])];
}

/**
 * A member that has not moved needs no new settings to serve, so it may be part of a quorum by the time of its step. While
 * another is missing, or has yet to get its peer URL, it could then not restart for them. They wait for its turn.
 */
function settingsThatCanWait(cluster: ClusterState, host: Host): readonly string[] {
  if (cluster.membershipPlan.newCluster || hasRecoveryFlags(host)) return [];
  const { definition = [], flags = {} } = host.components.etcd ?? {};
  // A member that has data does not read this flag.
  const used = Object.entries(flags).flatMap(([name, value]) => (name === "initial-cluster" ? [] : addressesIn(value)));
  const hasMoved = definition.some((path) => used.some((address) => address in mapFor({ cluster, host, path })));
  return hasMoved ? [] : definition;
}

export function startWhatIsDown(schedule: Schedule): Stage[] {
  const { cluster, targets, masters } = schedule;
  const { newCluster } = cluster.membershipPlan;
  const recovering = membersToRecover(schedule);
  const down = nodesOf(recovering.filter((member) => !isVoting(cluster, member)));
  const voters = cluster.membership.members.filter(({ entry }) => !entry.learner);
  // Where no member can ever be spared, there is no later turn.
  const isNowOrNever = pausesOnRestart(voters.length) && voters.every((member) => recovering.includes(member));
  const updates = targets.flatMap((target) => {
    const { node, host } = target;
    const etcd = newCluster?.node === node || down.includes(node);
    const isUp = apiServerHealth(cluster.observed, node.name).state === "healthy" && !newCluster;
    const master =
      masters.includes(target) && !schedule.comesLater(target) && (!isUp || (etcd && !host.components.etcd?.unit));
    const parts: HostPart[] = ["host", ...(etcd ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
    const except = isNowOrNever ? [] : settingsThatCanWait(cluster, host);
    const update = schedule.updates.update(target, parts, { nodeLists: !schedule.expectsJoins, except });
    if (update.some((one) => restartsService(one, "kube-apiserver"))) schedule.starting.add(node.name);
    return update;
  });
  return oneMemberAtATime(cluster, updates);
}

export function restoreManifests({ cluster, installer }: Schedule): Stage[] {
  return [undefinedMembers(cluster).flatMap((node) => installer.restoreManifest?.(cluster, node) ?? [])];
}

export function regainQuorum(schedule: Schedule): readonly Stage[] {
  const { cluster, targets, updates, newCluster } = schedule;
  const restartsInItsTurn = (member: Member): boolean =>
    targets.some((target) => target.node === member.node && updates.restartsEtcd(target));
  const members = membersToRecover(schedule).filter(
    (member) => !isVoting(cluster, member) || (hasStaleUrl(cluster, member) && !restartsInItsTurn(member)),
  );
  return newCluster?.after ?? [peerUrlSteps(cluster, members)];
}

export function removeDeadMembers({ cluster }: Schedule): Stage[] {
  return cluster.membershipPlan.dead.map((member) => [removalStep(cluster, member, false)]);
}

export function awaitApiServers(schedule: Schedule): Stage[] {
  const started = schedule.masters.filter(
    (target) => !schedule.comesLater(target) && schedule.starting.has(target.node.name),
  );
  return [started.map(({ node }) => step(schedule.cluster, awaitApi, { node: node.name }))];
}
