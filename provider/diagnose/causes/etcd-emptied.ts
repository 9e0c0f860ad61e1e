import { minuteOf } from "../../problem.ts";
import { partsOn, toRestartAll } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const etcdEmptied: Cause = {
  reason: "EtcdEmptied",
  manual: {
    sees: "etcd is new and empty, and the cluster's data lies beside it",
    does: "with consent, [rebuilds etcd from that data](damaged-etcd.md)",
  },
  detect(cluster) {
    const { node, path, index, leftAt } = cluster.observed.spareData ?? {};
    if (!node || leftAt === undefined || cluster.membershipPlan.newCluster?.from === "snapshot") return [];
    return [
      {
        node,
        message: `etcd is new and empty. The cluster's data lies beside it, in ${path} on ${node}, as of ${minuteOf(leftAt)}.`,
        evidence: [{ node, source: path ?? "", saw: `a database of this cluster, at index ${index}` }],
        breaks: cluster.spec.nodes.flatMap(({ name }) => partsOn(name, ["host"])),
        wants: [{ want: "newCluster" }, ...toRestartAll(cluster)],
      },
    ];
  },
};
