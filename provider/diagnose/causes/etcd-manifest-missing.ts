import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import type { Cause } from "../finding.ts";

export const etcdManifestMissing: Cause = {
  reason: "EtcdManifestMissing",
  manual: {
    sees: "a member has its data, but nothing that runs etcd",
    does: "gives it a manifest or unit, and keeps the data",
  },
  detect: (cluster) =>
    undefinedMembers(cluster).map(({ name: node }) => ({
      node,
      message: `${node} has its etcd data, but no manifest or unit that runs etcd.`,
      evidence: [
        {
          node,
          source: "etcd's folder",
          saw: `the data of member ${cluster.observed.hosts[node]?.etcdData?.memberId}`,
        },
      ],
      wants: [{ want: "recoverMember", node }],
    })),
};
