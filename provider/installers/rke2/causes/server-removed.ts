import { type Cause, toJoin } from "../../../diagnose/finding.ts";
import { reachable } from "../../../model/cluster-state.ts";

export const serverRemoved: Cause = {
  reason: "ServerRemoved",
  detect(cluster) {
    const { clusterId, members, splitBrain } = cluster.membership;
    // The list in the database of a member that is down may only be behind.
    const isOnRecord = (id: string): boolean =>
      cluster.membershipPlan.quorum ||
      Object.values(cluster.observed.members).some(({ removed }) => removed?.includes(id));
    return reachable(cluster).flatMap(({ node, host: { etcdData } }) => {
      if (!node.roles.includes("etcd") || members.length === 0 || splitBrain.includes(node)) return [];
      if (!etcdData || etcdData.clusterId !== clusterId || !isOnRecord(etcdData.memberId)) return [];
      if (members.some(({ entry }) => entry.id === etcdData.memberId)) return [];
      return {
        node: node.name,
        message: `${node.name} cannot start: its etcd member was removed, as RKE2 does when a server's Node is deleted, and it keeps starting on that member's data.`,
        evidence: [{ node: node.name, source: "etcd's member list", saw: `it lacks ${etcdData.memberId}` }],
        wants: toJoin(node.name),
      };
    });
  },
};
