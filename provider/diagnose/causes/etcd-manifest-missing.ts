import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { describeUnreadable } from "../../analyze/files/empty.ts";
import { reachable } from "../../model/cluster-state.ts";
import { partsOn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const etcdManifestMissing: Cause = {
  reason: "EtcdManifestMissing",
  manual: {
    sees: "a member has its data, but nothing that runs etcd",
    does: "gives it a manifest or unit, and keeps the data",
  },
  detect: (cluster) =>
    reachable(cluster)
      .filter(({ node }) => undefinedMembers(cluster).includes(node))
      .map(({ node: { name: node }, host }) => ({
        node,
        message: `${node} has its etcd data, but no manifest or unit that runs etcd.${describeUnreadable(host, ["etcd"])}`,
        evidence: [
          {
            node,
            source: "etcd's folder",
            saw: `the data of member ${host.etcdData?.memberId}`,
          },
        ],
        breaks: partsOn(node, ["etcd"]),
        wants: [{ want: "recoverMember", node }],
      })),
};
