// What is down is mended all at once.
import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { apiServerHealth } from "../../analyze/health.ts";
import { hasQuorum } from "../../analyze/quorum.ts";
import { nodesOf, type Seat, type Situation } from "../../model/cluster-state.ts";
import { MASTER_PARTS, type Part } from "../../model/component.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { peerUrlSteps, removalStep } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

/** If fewer members answer us than a quorum takes, some that do not answer are voting all the same. */
function isVoting({ course, membership }: Situation, seat: Seat): boolean {
  const voters = membership.seats.filter(({ member }) => !member.learner);
  const answering = voters.filter(({ state }) => state === "serving").length;
  return seat.state === "serving" || (course.quorum && seat.heard && !hasQuorum(voters.length, answering));
}

/** A live move has started every member, and waited for it, in its turn. */
function membersToRecover({ cluster, live }: Schedule): readonly Seat[] {
  return live ? [] : cluster.course.kept;
}

export function archiveStaleData({ cluster, installer, newCluster }: Schedule): readonly Stage[] {
  return (
    newCluster?.before ?? [
      cluster.course.retiring.map(({ name }) => step(cluster, installer.archiveData, { node: name })),
    ]
  );
}

/** While there is a quorum, a member that runs may be part of it by the time that it restarts. */
function oneMemberAtATime({ course, facts }: Situation, updates: Stage): Stage[] {
  const isRunning = (one: Step): boolean =>
    restartsService(one, "etcd") && facts.hosts[one.node ?? ""]?.startedAt.etcd !== undefined;
  const later = course.quorum && !course.refound ? updates.filter(isRunning).slice(1) : [];
  return [updates.filter((one) => !later.includes(one)), ...later.map((one) => [one])];
}

export function startWhatIsDown(schedule: Schedule): Stage[] {
  const { cluster, sites, masters } = schedule;
  const { refound } = cluster.course;
  const down = nodesOf(membersToRecover(schedule).filter((seat) => !isVoting(cluster, seat)));
  const updates = sites.flatMap((site) => {
    const { node, host } = site;
    const etcd = refound?.node === node || down.includes(node);
    const isUp = apiServerHealth(cluster.facts, node.name).state === "healthy" && !refound;
    const master =
      masters.includes(site) && !schedule.comesLater(site) && (!isUp || (etcd && !host.components.etcd?.unit));
    const parts: Part[] = ["host", ...(etcd ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
    const update = schedule.updates.update(site, parts, { rosters: !schedule.expectsJoins });
    if (update.some((one) => restartsService(one, "kube-apiserver"))) schedule.starting.add(node.name);
    return update;
  });
  return oneMemberAtATime(cluster, updates);
}

export function restoreManifests({ cluster, installer }: Schedule): Stage[] {
  return [undefinedMembers(cluster).flatMap((node) => installer.restoreManifest?.(cluster, node) ?? [])];
}

export function regainQuorum(schedule: Schedule): readonly Stage[] {
  const { cluster, sites, updates, newCluster } = schedule;
  const restartsInItsTurn = (seat: Seat): boolean =>
    sites.some((site) => site.node === seat.node && updates.restartsEtcd(site));
  const members = membersToRecover(schedule).filter(
    (seat) => !isVoting(cluster, seat) || (hasStaleUrl(cluster, seat) && !restartsInItsTurn(seat)),
  );
  return newCluster?.after ?? [peerUrlSteps(cluster, members)];
}

export function removeDeadMembers({ cluster }: Schedule): Stage[] {
  return cluster.course.dead.map((seat) => [removalStep(cluster, seat, false)]);
}

export function awaitApiServers(schedule: Schedule): Stage[] {
  const started = schedule.masters.filter(
    (site) => !schedule.comesLater(site) && schedule.starting.has(site.node.name),
  );
  return [started.map(({ node }) => step(schedule.cluster, awaitApi, { node: node.name }))];
}
