import { missingComponents } from "../../../analyze/nodes.ts";
import { present } from "../../../collections.ts";
import type { Inventory } from "../../../formats/inventory/ansible.ts";
import type { InstallerFacts } from "../../../model/ansible.ts";
import { nodeObject, reachable, type Situation } from "../../../model/cluster-state.ts";
import type { HostFacts } from "../../../model/host.ts";
import { type Step, step } from "../../../operations/operation.ts";
import { isCore, type NodeSpec, runsKubelet } from "../../../spec/spec.ts";
import { type Edit, type Group, GROUPS, hostsIn, loginAddressOf } from "../inventory.ts";
import { versionOf } from "../layout.ts";
import { editAnsibleInventory } from "../operations/edit-inventory.ts";

const NO_INVENTORY: Inventory = { groups: {}, variables: {}, children: {} };

export function installerOf({ facts }: Situation): InstallerFacts {
  return (
    facts.installer ?? { fault: "it was not read", missing: [], groupsDefinedApart: false, groups: {}, answers: {} }
  );
}

export function inventoryOf(situation: Situation): Inventory {
  return installerOf(situation).inventory ?? NO_INVENTORY;
}

export function installedMasters({ facts }: Situation): HostFacts[] {
  return Object.values(facts.hosts).filter(({ components }) => components["kube-apiserver"]);
}

/** From 3.10 on. Before, each node's labels and settings are on its line of the inventory. */
export function hasNodeGroups(situation: Situation): boolean {
  return !installedMasters(situation).map(versionOf).includes("3.9");
}

/** `state: absent` may stand alone. */
export function addressOf(situation: Situation, { name, address }: NodeSpec): string {
  return address || (situation.recorded.nodes[name]?.address ?? nodeObject(situation, name)?.addresses[0] ?? "");
}

export function hasHeir(situation: Situation, node: NodeSpec): boolean {
  return situation.spec.nodes.some((one) => !one.absent && one !== node && one.address === addressOf(situation, node));
}

/** Nearly every step and check asks again, for every node. */
function remembered<Key, Value>(
  compute: (situation: Situation, key: Key) => Value,
): (situation: Situation, key: Key) => Value {
  const known = new WeakMap<Situation, Map<Key, Value>>();
  return (situation, key) => {
    const own = known.get(situation) ?? new Map<Key, Value>();
    known.set(situation, own);
    if (!own.has(key)) own.set(key, compute(situation, key));
    return own.get(key) as Value;
  };
}

/** What the inventory calls a node: its name, that with or without a domain, or an alias for its address. */
export const listedAs = remembered((situation, node: NodeSpec): string | undefined => {
  const inventory = inventoryOf(situation);
  const hosts = Object.keys(inventory.groups).flatMap((group) => hostsIn(inventory, group));
  const exact = hosts.find((host) => host.toLowerCase() === node.name);
  if (exact) return exact;
  const isNamed = (host: string, { name }: NodeSpec): boolean =>
    `${host.toLowerCase()}.`.startsWith(`${name}.`) || name.startsWith(`${host.toLowerCase()}.`);
  const isFree = (host: string): boolean => !situation.spec.nodes.some((one) => one !== node && isNamed(host, one));
  const addresses = hasHeir(situation, node) ? [] : present([addressOf(situation, node), node.login.host]);
  return (
    hosts.find((host) => isNamed(host, node) && isFree(host)) ??
    hosts.find((host) => addresses.includes(loginAddressOf(inventory, host)) && isFree(host))
  );
});

export function isIn(situation: Situation, node: NodeSpec, group: string): boolean {
  return hostsIn(inventoryOf(situation), group).includes(listedAs(situation, node) ?? "");
}

/** Who a playbook has to run for. A host that a failed run left in a staging group is one, whatever it has by now. */
export const joinersOf = remembered((situation, group: Group): readonly NodeSpec[] => {
  if (group === "etcd") return situation.course.joining.filter(({ name }) => name in situation.facts.hosts);
  return reachable(situation).flatMap(({ node, host }) => {
    const belongs = group === "nodes" ? runsKubelet(node) : node.roles.includes("control-plane");
    const lacks = missingComponents(node, host).some((name) => group === "nodes" || name !== "kubelet");
    return belongs && (lacks || isIn(situation, node, `new_${group}`)) ? node : [];
  });
});

/** Masters and etcd hosts come first, since steps for several nodes are shown under the first. */
export function allJoiners(situation: Situation): NodeSpec[] {
  return situation.spec.nodes
    .filter((node) => GROUPS.some((group) => joinersOf(situation, group).includes(node)))
    .sort((left, right) => Number(isCore(right)) - Number(isCore(left)));
}

/** Members whose playbook failed only after they had joined. It would fail on them if it ran again. */
export function joinedMembers(situation: Situation): NodeSpec[] {
  return situation.course.kept.flatMap(({ node }) => (node && isIn(situation, node, "new_etcd") ? node : []));
}

export function inventoryStep(situation: Situation, node: NodeSpec | undefined, edits: readonly Edit[]): Step[] {
  return node && edits.length > 0 ? [step(situation, editAnsibleInventory, { node: node.name, edits })] : [];
}
