import { peerUrlOf } from "../analyze/etcd/peer-urls.ts";
import { present, unique } from "../collections.ts";
import { isHolder, nodesOf, reachable, type Seat, type Situation } from "../model/cluster-state.ts";
import { backUp } from "../operations/etcd/back-up.ts";
import { removeMember } from "../operations/etcd/remove-member.ts";
import { updatePeerUrls } from "../operations/etcd/update-peer-urls.ts";
import { clearInterruptedRun } from "../operations/host/clear-interrupted-run.ts";
import { type Step, step } from "../operations/operation.ts";

/**
 * A snapshot if there is a quorum, and otherwise a copy of every member's data. Before a restore that is a copy of
 * whatever lies in etcd's folders, also where it is damaged or nobody's.
 */
export function backupSteps(cluster: Situation): Step[] {
  const { membership, course, facts } = cluster;
  const holders = membership.seats.filter(isHolder).toSorted((a, b) => Number(a.node?.absent) - Number(b.node?.absent));
  const serving = holders.find(({ state }) => state === "serving");
  const replaced = course.refound?.from === "snapshot" ? [course.refound.node, ...course.retiring] : [];
  const others = replaced.filter(({ name }) => facts.hosts[name]?.etcdData ?? facts.hosts[name]?.dataFault);
  const nodes = serving ? nodesOf([serving]) : unique([...nodesOf(holders), ...others]);
  return nodes.map(({ name }) => step(cluster, backUp, { node: name, by: serving ? "snapshot" : "copy" }));
}

export function peerUrlSteps(cluster: Situation, seats: readonly Seat[]): Step[] {
  const hosts = present(nodesOf(seats).map(({ name }) => cluster.facts.hosts[name]));
  const peerUrls = Object.fromEntries(hosts.map((host) => [host.name, peerUrlOf(cluster, host)]));
  return hosts.length > 0
    ? [step(cluster, updatePeerUrls, { peerUrls, bridge: !cluster.course.quorum && hosts.length > 1 })]
    : [];
}

export function removalStep(cluster: Situation, { member, node }: Seat, isVoting: boolean): Step {
  return step(cluster, removeMember, {
    id: member.id,
    name: member.name || "that never started",
    liveOn: isVoting ? node?.name : undefined,
  });
}

export function clearingSteps(cluster: Situation): Step[] {
  return reachable(cluster)
    .filter(({ host }) => host.leftovers)
    .map(({ node }) => step(cluster, clearInterruptedRun, { node: node.name }));
}
