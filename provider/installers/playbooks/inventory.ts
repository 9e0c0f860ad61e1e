import { editInventory, readInventory } from "../../formats/inventory/ansible.ts";
import type { Inventory, InventoryEdit } from "../../formats/inventory/ansible-types.ts";
import type { KubeletArguments } from "./configs.ts";

export const CLUSTER_GROUP = "OSEv3";
/** The groups that the playbooks add hosts to. Each has a staging group, such as `new_nodes`. */
export const GROUPS = ["masters", "nodes", "etcd"] as const;
export type Group = (typeof GROUPS)[number];
export const GROUP_LIST = "openshift_node_groups";

export interface NodeGroup {
  readonly name: string;
  readonly labels: readonly string[];
  readonly settings?: KubeletArguments;
}

/** Without `group`, the entry is dropped. Defining the list replaces the playbooks' own, so it starts as `existing`. */
export type AnsibleEdit =
  | InventoryEdit
  | {
      readonly op: "node-group";
      readonly name: string;
      readonly group?: NodeGroup;
      readonly existing: readonly NodeGroup[];
    };

export function hostsIn({ groups }: Inventory, group: string): string[] {
  return groups[group]?.map(({ host }) => host) ?? [];
}

/** From all of a host's lines. */
export function variablesOf({ groups }: Inventory, host: string | undefined): Record<string, string> {
  const lines = Object.values(groups).flatMap((group) => group.filter((line) => line.host === host));
  return Object.fromEntries(lines.flatMap(({ variables }) => Object.entries(variables)));
}

/** The groups that a host is in, `more` included, each after those that have it as a child. */
function groupsOf(inventory: Inventory, host: string, more: readonly string[] = []): string[] {
  const own = Object.keys(inventory.groups).filter((group) => hostsIn(inventory, group).includes(host));
  const found = new Set([...own, ...more].reverse());
  for (const group of found) {
    for (const [parent, children] of Object.entries(inventory.children))
      if (children.includes(group)) found.add(parent);
  }
  return [...found].reverse();
}

/** From a host's groups and its own lines. */
export function inheritedBy(inventory: Inventory, host: string, more: readonly string[] = []): Record<string, string> {
  const shared = ["all", ...groupsOf(inventory, host, more)].map((group) => inventory.variables[group] ?? {});
  return Object.fromEntries([...shared, variablesOf(inventory, host)].flatMap((one) => Object.entries(one)));
}

/** The groups in which a host keeps the data of volumes or of the registry. */
export function storageGroupsOf(inventory: Inventory, host: string): string[] {
  return groupsOf(inventory, host).filter((group) => ["glusterfs", "glusterfs_registry", "nfs"].includes(group));
}

/** Where Ansible logs in to a host. */
export function loginAddressOf(inventory: Inventory, host: string): string {
  const variables = variablesOf(inventory, host);
  return variables.ansible_ssh_host ?? variables.ansible_host ?? host;
}

export function pythonLiteral(value: unknown): string {
  if (typeof value !== "object" || !value) return `'${String(value).replace(/['\\]/g, "\\$&")}'`;
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  const pairs = Object.entries(value).map(([key, item]) => `${pythonLiteral(key)}: ${pythonLiteral(item)}`);
  return `{${pairs.join(", ")}}`;
}

function entryOf({ name, labels, settings }: NodeGroup): object {
  const edits = Object.entries(settings ?? {}).map(([key, value]) => ({ key: `kubeletArguments.${key}`, value }));
  return { name, labels, ...(settings && { edits }) };
}

/** The list is the owner's Python, so only entries in the very form that is written here are replaced. */
function groupListEdit(
  content: string,
  { name, group, existing }: Extract<AnsibleEdit, { op: "node-group" }>,
): InventoryEdit[] {
  const defined = readInventory(content).variables[CLUSTER_GROUP]?.[GROUP_LIST];
  if (!defined && !group) return [];
  const list = defined ?? pythonLiteral(existing.map(entryOf));
  const entry = group ? `, ${pythonLiteral(entryOf(group))}` : "";
  const ours = new RegExp(String.raw`, \{'name': '${name.replaceAll(".", "\\.")}', .*?\]\}\]\}`);
  const value = [`'${name}'`, `"${name}"`].some((quoted) => list.includes(quoted))
    ? list.replace(ours, () => entry)
    : list.replace(/,?\s*\]$/, (end) => (entry ? `${entry}]` : end));
  return [{ op: "set-group-variable", group: CLUSTER_GROUP, name: GROUP_LIST, value }];
}

/** At most one of `edits` may be a node group's. */
export function plainEdits(content: string, edits: readonly AnsibleEdit[]): InventoryEdit[] {
  return edits.flatMap((edit) => (edit.op === "node-group" ? groupListEdit(content, edit) : edit));
}

export function describeInventoryEdit(edit: AnsibleEdit): string {
  switch (edit.op) {
    case "add": {
      const variables = Object.entries(edit.variables ?? {}).map(([name, value]) => ` ${name}=${value}`);
      return `[${edit.group}] ${edit.host}${variables.join("")}`;
    }
    case "drop":
      return `drop ${edit.host}${edit.group ? ` from [${edit.group}]` : ""}`;
    case "move":
      return `${edit.host}: [${edit.from}] => [${edit.to}]`;
    case "put-last":
      return `${edit.host}: last in [${edit.group}]`;
    case "set":
      return `${edit.host}: ${edit.name}=${edit.value}`;
    case "set-group-variable":
      return `[${edit.group}:vars] ${edit.name}`;
    case "node-group":
      return `${GROUP_LIST}: ${edit.group ? "set" : "drop"} ${edit.name}`;
  }
}

/** An inventory of one host at this address, with only what it takes to log in there. */
export function inventoryOfOne(whole: Inventory, host: string, address: string, groups: readonly Group[]): string {
  const isNeeded = ([name]: [string, string]): boolean =>
    /^(ansible_(?!ssh_host$|connection$)|(openshift_)?deployment_type$)/.test(name);
  const shared = ["all", CLUSTER_GROUP, ...groups].flatMap((group) => Object.entries(whole.variables[group] ?? {}));
  const variables = {
    ...Object.fromEntries([...shared, ...Object.entries(variablesOf(whole, host))].filter(isNeeded)),
    ansible_host: address,
  };
  return editInventory(
    `[${CLUSTER_GROUP}:children]\n`,
    groups.map((group) => ({ op: "add", group, host, variables, childOf: CLUSTER_GROUP })),
  );
}
