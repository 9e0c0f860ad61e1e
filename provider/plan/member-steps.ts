import { isUrlDisputed, peerUrlOf } from "../analyze/etcd/peer-urls.ts";
import { present, unique } from "../collections.ts";
import { type ClusterState, hasData, type Member, nodesOf, reachable } from "../model/cluster-state.ts";
import { backUp } from "../operations/etcd/back-up.ts";
import { removeMember } from "../operations/etcd/remove-member.ts";
import { updatePeerUrls } from "../operations/etcd/update-peer-urls.ts";
import { clearInterruptedRun } from "../operations/host/clear-interrupted-run.ts";
import { type Step, step } from "../operations/operation.ts";

/**
 * A snapshot if there is a quorum, and otherwise a copy of every member's data. Before a restore that is a copy of
 * whatever lies in etcd's folders, also where it is damaged or nobody's.
 */
export function backupSteps(cluster: ClusterState): Step[] {
  const { membership, membershipPlan, observed } = cluster;
  const holders = membership.members
    .filter(hasData)
    .toSorted((a, b) => Number(a.node?.absent) - Number(b.node?.absent));
  const serving = holders.find(({ state }) => state === "healthy");
  const { newCluster } = membershipPlan;
  const replaced =
    newCluster && (newCluster.from === "snapshot" || newCluster.spare)
      ? [newCluster.node, ...membershipPlan.archiving]
      : [];
  const others = replaced.filter(({ name }) => observed.hosts[name]?.etcdData ?? observed.hosts[name]?.dataFault);
  const nodes = serving ? nodesOf([serving]) : unique([...nodesOf(holders), ...others]);
  return nodes.map(({ name }) => step(cluster, backUp, { node: name, by: serving ? "snapshot" : "copy" }));
}

export function peerUrlSteps(cluster: ClusterState, members: readonly Member[]): Step[] {
  const hosts = present(nodesOf(members).map(({ name }) => cluster.observed.hosts[name]));
  const peerUrls = Object.fromEntries(hosts.map((host) => [host.name, peerUrlOf(cluster, host)]));
  return hosts.length > 0
    ? [
        step(cluster, updatePeerUrls, {
          peerUrls,
          redirectsOldUrls: !cluster.membershipPlan.quorum && hosts.length > 1,
          disputed: nodesOf(members.filter((member) => isUrlDisputed(cluster, member))).map(({ name }) => name),
        }),
      ]
    : [];
}

export function removalStep(cluster: ClusterState, { entry, node }: Member, isVoting: boolean): Step {
  return step(cluster, removeMember, {
    id: entry.id,
    name: entry.name || "that never started",
    liveOn: isVoting ? node?.name : undefined,
  });
}

export function clearingSteps(cluster: ClusterState): Step[] {
  return reachable(cluster)
    .filter(({ host }) => host.hasInterruptedRun)
    .map(({ node }) => step(cluster, clearInterruptedRun, { node: node.name }));
}
