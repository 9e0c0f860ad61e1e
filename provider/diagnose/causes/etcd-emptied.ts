import { lostAddons } from "../../analyze/workloads/addons.ts";
import type { Part } from "../../model/chain.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { listOf, minuteOf } from "../../problem.ts";
import { partsOn, toRestartAll } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

const everything = ({ spec }: ClusterState): Part[] => spec.nodes.flatMap(({ name }) => partsOn(name, ["host"]));

/**
 * A cluster may do without some of its installer's ConfigMaps. With none of them, and an add-on lost, it has
 * started over, and making the add-ons again would pass it off as the real one.
 */
function withNoData(cluster: ClusterState): Detection[] {
  const { observed, distro } = cluster;
  const isBare = observed.api?.configMaps.length === 0 && distro.hasKubeadmAddons;
  if (!isBare || !observed.workloads || lostAddons(observed.workloads).length === 0) return [];
  const found = "etcd is new and empty, and the cluster's data was not found elsewhere.";
  const remedy =
    "If the cluster had other masters, give them to `kubemend adopt`. Otherwise name a snapshot under kubemend:restore, or install the cluster anew.";
  const saw = `it has none of the ConfigMaps ${listOf(distro.storedConfiguration.map(({ name }) => name))}`;
  return [
    {
      message: found,
      evidence: [{ source: "the API", saw }],
      breaks: everything(cluster),
      wants: [{ want: "refusal", problem: { found, remedy } }],
    },
  ];
}

/** The plan's refusal offers the backup. */
function withOnlyBackups(cluster: ClusterState): Detection[] {
  const { isEmptied, backups = [] } = cluster.observed.dataLoss ?? {};
  const backup = isEmptied ? backups.find(({ isSound }) => isSound) : undefined;
  if (!backup) return withNoData(cluster);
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
    sees: "etcd is new and empty",
    does: "with consent, [rebuilds it from old data](damaged-etcd.md); offers [a backup](restore.md); or refuses",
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
