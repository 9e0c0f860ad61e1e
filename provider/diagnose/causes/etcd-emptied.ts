import type { Part } from "../../model/chain.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { minuteOf } from "../../problem.ts";
import { partsOn, toRestartAll } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

const everything = ({ spec }: ClusterState): Part[] => spec.nodes.flatMap(({ name }) => partsOn(name, ["host"]));

/** The plan's refusal offers the backup. */
function withOnlyBackups(cluster: ClusterState): Detection[] {
  const { isEmptied, backups = [] } = cluster.observed.dataLoss ?? {};
  const backup = isEmptied ? backups.find(({ isSound }) => isSound) : undefined;
  if (!backup) return [];
  const saw = "it has this cluster's CA, and another namespace kube-system than etcd has now";
  return [
    {
      message: `etcd is new and empty. A backup has the cluster's data, as of ${minuteOf(backup.savedAt)}.`,
      evidence: [{ node: backup.node, source: backup.path, saw }],
      breaks: everything(cluster),
      wants: [],
    },
  ];
}

export const etcdEmptied: Cause = {
  reason: "EtcdEmptied",
  manual: {
    sees: "etcd is new and empty, and the cluster's data lies beside it or in a backup",
    does: "with consent, [rebuilds etcd from that data](damaged-etcd.md), or offers [the backup](restore.md)",
  },
  detect(cluster) {
    const { node, path, index, leftAt } = cluster.observed.spareData ?? {};
    if (cluster.membershipPlan.newCluster?.from === "snapshot") return [];
    if (!node || leftAt === undefined) return withOnlyBackups(cluster);
    return [
      {
        node,
        message: `etcd is new and empty. The cluster's data lies beside it, in ${path} on ${node}, as of ${minuteOf(leftAt)}.`,
        evidence: [{ node, source: path ?? "", saw: `a database of this cluster, at index ${index}` }],
        breaks: everything(cluster),
        wants: [{ want: "newCluster" }, ...toRestartAll(cluster)],
      },
    ];
  },
};
