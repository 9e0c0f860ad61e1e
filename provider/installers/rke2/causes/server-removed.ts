import { toJoin } from "../../../diagnose/detecting.ts";
import type { Cause } from "../../../diagnose/finding.ts";
import { reachable } from "../../../model/cluster-state.ts";

export const serverRemoved: Cause = {
  reason: "ServerRemoved",
  manual: {
    sees: "[RKE2](../rke2.md): a server keeps starting on the data of a removed member",
    does: "sets that data aside, and rejoins it",
  },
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
