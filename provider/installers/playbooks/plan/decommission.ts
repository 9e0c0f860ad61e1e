import { openNodeChanges, removesRole } from "../../../analyze/nodes.ts";
import { unique } from "../../../collections.ts";
import { type ClusterState, nodeObject, reachable } from "../../../model/cluster-state.ts";
import type { ComponentName } from "../../../model/component.ts";
import type { Host } from "../../../model/host.ts";
import { awaitApi } from "../../../operations/api/await-api.ts";
import { type Stage, type Step, step } from "../../../operations/operation.ts";
import { listOf, type Problem } from "../../../problem.ts";
import { type NodeSpec, withRole } from "../../../spec/spec.ts";
import { type AnsibleEdit, type Group, storageGroupsOf } from "../inventory.ts";
import { isInstalled } from "../layout.ts";
import { dialMembers } from "../operations/configure.ts";
import { uninstallOkd } from "../operations/playbooks.ts";
import { verifiedAddress } from "./aim.ts";
import { hasHeir, inventoryOf, inventoryStep, isIn, joinedMembers, listedAs } from "./joiners.ts";
import { forgettingStage } from "./names.ts";

/** Its volumes would go with it. The installer labels the Nodes that run GlusterFS. */
export function storageRefusals(cluster: ClusterState): Problem[] {
  return cluster.spec.nodes.flatMap((node) => {
    const groups = storageGroupsOf(inventoryOf(cluster), listedAs(cluster, node) ?? "");
    const label = nodeObject(cluster, node.name)?.labels.glusterfs;
    const signs = [
      ...groups.map((group) => `it is in [${group}]`),
      ...(label ? ["its Node has the label glusterfs"] : []),
    ];
    if (!node.absent || signs.length === 0) return [];
    return {
      node: node.name,
      found: `it holds storage: ${listOf(signs)}.`,
      remedy:
        "Move its data first, as with `heketi-cli node remove`. Then take it out of that group, and the label off its Node.",
    };
  });
}

/** The playbook takes everything at once, so it runs when the member has left and the kubelet is to go. */
export function uninstallStep(
  cluster: ClusterState,
  node: NodeSpec,
  host: Host,
  names: readonly ComponentName[],
): Step[] {
  const isDue = names.includes("kubelet") || names.includes("etcd");
  if (!node.absent || !isDue || !(isInstalled(host) || host.components.etcd) || hasHeir(cluster, node)) return [];
  const groups: Group[] = [
    ...(isInstalled(host) ? (["nodes"] as const) : []),
    ...(removesRole(cluster, node, "control-plane") ? (["masters"] as const) : []),
    ...(names.includes("etcd") ? (["etcd"] as const) : []),
  ];
  const address = verifiedAddress(cluster, node, host);
  return [
    step(cluster, uninstallOkd, { node: node.name, host: listedAs(cluster, node) ?? node.name, address, groups }),
  ];
}

/** The playbook tells the API servers of a new member, if it gets that far. Nothing tells them of one that left. */
function diallingStages(cluster: ClusterState): Stage[] {
  const gone = openNodeChanges(cluster).left.filter(({ role }) => role === "etcd");
  const joined = openNodeChanges(cluster).joined.filter(({ role }) => role === "etcd");
  const isCutShort = joinedMembers(cluster).length > 0 || joined.length > cluster.membershipPlan.joining.length;
  if (gone.length === 0 && !isCutShort) return [];
  const members = withRole(cluster.spec, "etcd").map(({ name, address }) => ({ name, address }));
  return reachable(cluster)
    .filter(({ node }) => node.roles.includes("control-plane"))
    .flatMap(({ node }) => [
      [step(cluster, dialMembers, { node: node.name, members, gone })],
      [step(cluster, awaitApi, { node: node.name })],
    ]);
}

function droppingEdits(cluster: ClusterState, node: NodeSpec): AnsibleEdit[] {
  const host = listedAs(cluster, node);
  if (host && node.absent) return [{ op: "drop", host }];
  return host && removesRole(cluster, node, "etcd") && isIn(cluster, node, "etcd")
    ? [{ op: "drop", host, group: "etcd" }]
    : [];
}

export function decommissionStages(cluster: ClusterState): Stage[] {
  const { nodes } = cluster.spec;
  const left = unique(openNodeChanges(cluster).left.map(({ name }) => name));
  return [
    ...diallingStages(cluster),
    ...nodes.map((node) => inventoryStep(cluster, node, droppingEdits(cluster, node))),
    forgettingStage(
      cluster,
      left.filter((name) => nodes.some((node) => node.name === name && node.absent)),
    ),
  ];
}
