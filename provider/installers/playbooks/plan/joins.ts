import type { ClusterState } from "../../../model/cluster-state.ts";
import { type Stage, step } from "../../../operations/operation.ts";
import { isControlPlaneOrEtcd, type NodeSpec } from "../../../spec/spec.ts";
import { type AnsibleEdit, CLUSTER_GROUP, type Group, GROUPS, hostsIn, loginAddressOf } from "../inventory.ts";
import { scaleUp } from "../operations/playbooks.ts";
import {
  addressOf,
  allJoiners,
  inventoryOf,
  inventoryStep,
  isIn,
  joinedMembers,
  joinersOf,
  listedAs,
} from "./joiners.ts";
import { lineVariables } from "./node-groups.ts";

function hostFor(cluster: ClusterState, node: NodeSpec): string {
  return listedAs(cluster, node) ?? node.name;
}

/** A new line gives an address if its neighbours do, or if Ansible runs here, where no name is added. */
function loginVariables(cluster: ClusterState, node: NodeSpec): Record<string, string> {
  const inventory = inventoryOf(cluster);
  const byAddress = hostsIn(inventory, "nodes").some((host) => !/[a-z]/i.test(loginAddressOf(inventory, host)));
  if (listedAs(cluster, node)) return {};
  if (!cluster.spec.inventory?.host) return { ansible_host: node.login.host ?? node.address };
  return byAddress ? { ansible_host: node.address } : {};
}

/** A host that rejoins leaves its group for the time, since the playbooks take whoever is there for working. */
function stagingEdits(cluster: ClusterState, group: Group): AnsibleEdit[] {
  return joinersOf(cluster, group).flatMap((node): AnsibleEdit[] => {
    const [host, staging] = [hostFor(cluster, node), `new_${group}`];
    const variables = { ...loginVariables(cluster, node), ...(group === "nodes" && lineVariables(cluster, node)) };
    return [
      ...(isIn(cluster, node, group) ? [{ op: "move", host, from: group, to: staging } as const] : []),
      { op: "add", group: staging, host, variables, childOf: CLUSTER_GROUP },
    ];
  });
}

function settlingEdits(cluster: ClusterState, group: Group, nodes: readonly NodeSpec[]): AnsibleEdit[] {
  return nodes.map((node) => ({ op: "move", host: hostFor(cluster, node), from: `new_${group}`, to: group }));
}

/** The playbooks log in to every master and member. One that is dead would stop them, and a leaver's name is gone. */
function leaversEdits(cluster: ClusterState): AnsibleEdit[] {
  return cluster.spec.nodes.flatMap((node): AnsibleEdit[] => {
    const host = node.absent ? listedAs(cluster, node) : undefined;
    if (!host) return [];
    const isStaged = GROUPS.some((group) => isIn(cluster, node, `new_${group}`));
    const { components } = cluster.observed.hosts[node.name] ?? {};
    if (isStaged || !(components?.kubelet ?? components?.etcd)) return [{ op: "drop", host }];
    return loginAddressOf(inventoryOf(cluster), host) === host
      ? [{ op: "set", host, name: "ansible_host", value: addressOf(cluster, node) }]
      : [];
  });
}

function playbookStages(cluster: ClusterState, playbook: Group, groups: readonly Group[]): Stage[] {
  const nodes = allJoiners(cluster).filter((node) => groups.some((one) => joinersOf(cluster, one).includes(node)));
  const [first] = nodes;
  if (!first) return [];
  const hostsOf = (group: Group): string[] => joinersOf(cluster, group).map((node) => hostFor(cluster, node));
  const staged = Object.fromEntries(groups.map((group) => [group, hostsOf(group)]));
  return [
    [step(cluster, scaleUp, { node: first.name, nodes: nodes.map(({ name }) => name), group: playbook, staged })],
    inventoryStep(
      cluster,
      first,
      groups.flatMap((group) => settlingEdits(cluster, group, joinersOf(cluster, group))),
    ),
  ];
}

/** Masters and workers join in one run. Members follow, since a member on a master is one of its pods. */
export function joinStages(cluster: ClusterState): Stage[] {
  const [joiners, joined] = [allJoiners(cluster), joinedMembers(cluster)];
  const edits = [
    ...settlingEdits(cluster, "etcd", joined),
    ...(joiners.length > 0 ? leaversEdits(cluster) : []),
    ...GROUPS.flatMap((group) => stagingEdits(cluster, group)),
  ];
  return [
    inventoryStep(cluster, [...joiners, ...joined].find(isControlPlaneOrEtcd) ?? joiners[0], edits),
    ...playbookStages(cluster, joinersOf(cluster, "masters").length > 0 ? "masters" : "nodes", ["masters", "nodes"]),
    ...playbookStages(cluster, "etcd", ["etcd"]),
  ];
}
