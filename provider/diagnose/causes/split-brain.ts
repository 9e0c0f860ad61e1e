import { toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const splitBrain: Cause = {
  reason: "SplitBrain",
  manual: {
    sees: "a host holds a second etcd cluster",
    does: "sets that data aside, and joins the host to the real one",
  },
  detect: ({ membership, observed }) =>
    membership.splitBrain.map(({ name: node }) => ({
      node,
      message: `${node} holds a second etcd cluster, apart from the real one.`,
      evidence: [
        { node, source: "etcd's folder", saw: `a cluster with the id ${observed.hosts[node]?.etcdData?.clusterId}` },
      ],
      wants: toJoin(node),
    })),
};
