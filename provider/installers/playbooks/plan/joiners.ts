import { missingComponents } from "../../../analyze/nodes.ts";
import { present } from "../../../collections.ts";
import type { Inventory } from "../../../formats/inventory/ansible-types.ts";
import type { AnsibleState } from "../../../model/ansible.ts";
import { nodeObject, reachable, type ClusterState } from "../../../model/cluster-state.ts";
import type { Host } from "../../../model/host.ts";
import { type Step, step } from "../../../operations/operation.ts";
import { isControlPlaneOrEtcd, type NodeSpec, runsKubelet } from "../../../spec/spec.ts";
import { type AnsibleEdit, type Group, GROUPS, hostsIn, loginAddressOf } from "../inventory.ts";
import { versionOf } from "../layout.ts";
import { editAnsibleInventory } from "../operations/edit-inventory.ts";

const NO_INVENTORY: Inventory = { groups: {}, variables: {}, children: {} };

export function installerOf({ observed }: ClusterState): AnsibleState {
  return (
    observed.installer ?? { fault: "it was not read", missing: [], groupsDefinedApart: false, groups: {}, answers: {} }
  );
}

export function inventoryOf(cluster: ClusterState): Inventory {
  return installerOf(cluster).inventory ?? NO_INVENTORY;
}

export function installedMasters({ observed }: ClusterState): Host[] {
  return Object.values(observed.hosts).filter(({ components }) => components["kube-apiserver"]);
}

/** From 3.10 on. Before, each node's labels and settings are on its line of the inventory. */
export function hasNodeGroups(cluster: ClusterState): boolean {
  return !installedMasters(cluster).map(versionOf).includes("3.9");
}

/** `state: absent` may stand alone. */
export function addressOf(cluster: ClusterState, { name, address }: NodeSpec): string {
  return address || (cluster.recorded.nodes[name]?.address ?? nodeObject(cluster, name)?.addresses[0] ?? "");
}

export function hasHeir(cluster: ClusterState, node: NodeSpec): boolean {
  return cluster.spec.nodes.some((one) => !one.absent && one !== node && one.address === addressOf(cluster, node));
}

/** Nearly every step and check asks again, for every node. */
function remembered<Key, Value>(
  compute: (cluster: ClusterState, key: Key) => Value,
): (cluster: ClusterState, key: Key) => Value {
  const known = new WeakMap<ClusterState, Map<Key, Value>>();
  return (cluster, key) => {
    const own = known.get(cluster) ?? new Map<Key, Value>();
    known.set(cluster, own);
    if (!own.has(key)) own.set(key, compute(cluster, key));
    return own.get(key) as Value;
  };
}

/** What the inventory calls a node: its name, that with or without a domain, or an alias for its address. */
export const listedAs = remembered((cluster, node: NodeSpec): string | undefined => {
  const inventory = inventoryOf(cluster);
  const hosts = Object.keys(inventory.groups).flatMap((group) => hostsIn(inventory, group));
  const exact = hosts.find((host) => host.toLowerCase() === node.name);
  if (exact) return exact;
  const isNamed = (host: string, { name }: NodeSpec): boolean =>
    `${host.toLowerCase()}.`.startsWith(`${name}.`) || name.startsWith(`${host.toLowerCase()}.`);
  const isFree = (host: string): boolean => !cluster.spec.nodes.some((one) => one !== node && isNamed(host, one));
  const addresses = hasHeir(cluster, node) ? [] : present([addressOf(cluster, node), node.login.host]);
  return (
    hosts.find((host) => isNamed(host, node) && isFree(host)) ??
    hosts.find((host) => addresses.includes(loginAddressOf(inventory, host)) && isFree(host))
  );
});

export function isIn(cluster: ClusterState, node: NodeSpec, group: string): boolean {
  return hostsIn(inventoryOf(cluster), group).includes(listedAs(cluster, node) ?? "");
}

/** Who a playbook has to run for. A host that a failed run left in a staging group is one, whatever it has by now. */
export const joinersOf = remembered((cluster, group: Group): readonly NodeSpec[] => {
  if (group === "etcd") return cluster.membershipPlan.joining.filter(({ name }) => name in cluster.observed.hosts);
  return reachable(cluster).flatMap(({ node, host }) => {
    const belongs = group === "nodes" ? runsKubelet(node) : node.roles.includes("control-plane");
    const lacks = missingComponents(node, host).some((name) => group === "nodes" || name !== "kubelet");
    return belongs && (lacks || isIn(cluster, node, `new_${group}`)) ? node : [];
  });
});

/** Masters and etcd hosts come first, since steps for several nodes are shown under the first. */
export function allJoiners(cluster: ClusterState): NodeSpec[] {
  return cluster.spec.nodes
    .filter((node) => GROUPS.some((group) => joinersOf(cluster, group).includes(node)))
    .sort((left, right) => Number(isControlPlaneOrEtcd(right)) - Number(isControlPlaneOrEtcd(left)));
}

/** Members whose playbook failed only after they had joined. It would fail on them if it ran again. */
export function joinedMembers(cluster: ClusterState): NodeSpec[] {
  return cluster.membershipPlan.kept.flatMap(({ node }) => (node && isIn(cluster, node, "new_etcd") ? node : []));
}

export function inventoryStep(
  cluster: ClusterState,
  node: NodeSpec | undefined,
  edits: readonly AnsibleEdit[],
): Step[] {
  return node && edits.length > 0 ? [step(cluster, editAnsibleInventory, { node: node.name, edits })] : [];
}
