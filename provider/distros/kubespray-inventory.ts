// Keeps Kubespray's inventory true. Its next run rewrites every file on the hosts from that.
import { isIPv6 } from "node:net";
import { present, unique } from "../collections.ts";
import { type AddressMap, mapWithin, parseAddress } from "../formats/address.ts";
import type { Change } from "../formats/change.ts";
import {
  describeHost,
  entriesOf,
  hostsIn,
  ownerOfVariables,
  type Variables,
  withChildren,
} from "../formats/inventory/ansible-groups.ts";
import type { Inventory, InventoryEdit } from "../formats/inventory/ansible-types.ts";
import { readVariables } from "../formats/inventory/ansible-yaml.ts";
import { editInventory, readInventory } from "../formats/inventory/ansible.ts";
import { inventoryKind } from "../formats/inventory/index.ts";
import { KUBESPRAY_GROUPS, kubesprayNodeName } from "../formats/inventory/kubespray.ts";
import { type Role, ROLES } from "../formats/roles.ts";
import { withoutKeys } from "../formats/stored-object.ts";
import { withoutMark } from "../formats/text.ts";
import type { InventoryChanges } from "../model/layout.ts";
import { listOf, RepairError } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";

/** Its address in the cluster, the one that others dial, and the one that SSH does. */
const ADDRESS_VARIABLES = ["ip", "access_ip", "ansible_host", "ansible_ssh_host"];
const SHARED_VARIABLES = /^ansible_((ssh_)?(user|port|private_key_file)|become|python_interpreter)$/;
const MEMBER_NAME = "etcd_member_name";

export const MEMBER_PREFIX = "etcd";

/** The inventory as it stands between two rounds of edits. */
interface Source {
  readonly inventory: Inventory;
  readonly nodesNow: InventoryChanges;
  /** By node, its name in the inventory. */
  readonly hosts: ReadonlyMap<string, string>;
}

function read(content: string, nodesNow: InventoryChanges): Source {
  const inventory = readInventory(content);
  const all = unique(Object.values(inventory.groups).flatMap((group) => group.map(({ host }) => host)));
  const nodeOf = (host: string): string =>
    kubesprayNodeName(host, describeHost(inventory, host).variables).toLowerCase();
  return { inventory, nodesNow, hosts: new Map(all.map((host) => [nodeOf(host), host])) };
}

function groupFor({ groups, children }: Inventory, role: Role): string {
  const names = KUBESPRAY_GROUPS[role];
  return names.find((name) => name in groups || name in children) ?? names[0] ?? role;
}

const holdersOf = (inventory: Inventory, role: Role): string[] => hostsIn(inventory, groupFor(inventory, role));

/** Sets a variable where the host has it, or else beside its others. */
function setting(inventory: Inventory, host: string, name: string, value: string): InventoryEdit {
  const entries = entriesOf(inventory, host);
  const having = entries.filter(({ variables }) => name in variables);
  const home = entries.find(({ variables }) => Object.keys(variables).length > 0) ?? entries[0];
  return {
    op: "set",
    host,
    name,
    value,
    groups: (having.length > 0 ? having : present([home])).map(({ group }) => group),
  };
}

/** The variables that still give the address that a node has left. One in front of the host, as behind NAT, stays. */
function staleVariables(variables: Variables, { address }: NodeSpec, map: AddressMap): string[] {
  const held = (name: string): string => parseAddress(variables[name] ?? "") ?? "";
  const isOld = (one: string): boolean =>
    one !== "" && one !== address && isIPv6(one) === isIPv6(address) && (one === held("ip") || map[one] === address);
  return ADDRESS_VARIABLES.filter((name) => isOld(held(name)));
}

function addresses({ inventory, nodesNow, hosts }: Source): InventoryEdit[] {
  return nodesNow.nodes.flatMap((node) => {
    const host = hosts.get(node.name);
    if (!host || node.absent) return [];
    // Ansible logs in at a host's name, unless it is told otherwise.
    const variables = { ansible_host: host, ...describeHost(inventory, host).variables };
    return staleVariables(variables, node, nodesNow.map).map((name) => setting(inventory, host, name, node.address));
  });
}

/** A newcomer is written like the others: with what all of them share, and under `all` if they are. */
function newHosts({ inventory, nodesNow, hosts }: Source): InventoryEdit[] {
  const own = [...hosts.values()].map((host) =>
    Object.fromEntries(entriesOf(inventory, host).flatMap(({ variables }) => Object.entries(variables))),
  );
  const shared = Object.entries(own[0] ?? {}).filter(
    ([name, value]) => SHARED_VARIABLES.test(name) && own.every((other) => other[name] === value),
  );
  return nodesNow.nodes.flatMap(({ name, address, roles, absent, login }): InventoryEdit[] => {
    const role = (["control-plane", "worker", "etcd"] as const).find((one) => roles.includes(one));
    if (!role || absent || hosts.has(name)) return [];
    const variables = {
      ansible_host: login.host ?? address,
      ip: address,
      ...(own.some((other) => other.access_ip) && { access_ip: address }),
      ...Object.fromEntries(shared),
    };
    return [
      { op: "add", group: inventory.groups.all?.length ? "all" : groupFor(inventory, role), host: name, variables },
    ];
  });
}

/** A newcomer goes last, since the first master initialises the cluster and the first member signs. */
const joins =
  (role: Role) =>
  ({ inventory, nodesNow, hosts }: Source): InventoryEdit[] => {
    const holders = holdersOf(inventory, role);
    return nodesNow.nodes.flatMap(({ name, roles, absent }): InventoryEdit[] => {
      const host = hosts.get(name);
      const isDue = host && !absent && roles.includes(role) && !holders.includes(host);
      return isDue ? [{ op: "add", group: groupFor(inventory, role), host }] : [];
    });
  };

/** A host that only gives up a role takes the variables from that entry to one that stays. */
function leaves({ inventory, nodesNow, hosts }: Source): InventoryEdit[] {
  return nodesNow.nodes.flatMap(({ name, roles, absent }): InventoryEdit[] => {
    const host = hosts.get(name);
    if (!host) return [];
    if (absent) return [{ op: "drop", host }];
    const given = ROLES.filter((role) => !roles.includes(role)).flatMap((role) =>
      withChildren(inventory, groupFor(inventory, role)),
    );
    const entries = entriesOf(inventory, host);
    const home = entries.find(({ group }) => !given.includes(group));
    return entries
      .filter(({ group }) => given.includes(group))
      .flatMap(({ group, variables }): InventoryEdit[] => [
        ...Object.entries(home ? variables : {}).map(
          ([key, value]) => ({ op: "set", host, name: key, value, groups: [home?.group ?? ""] }) as const,
        ),
        { op: "drop", host, group },
      ]);
  });
}

/** The playbooks trust the first master and the first member, so one that was set up anew gives up that place. */
const order =
  (role: Role) =>
  ({ inventory, nodesNow, hosts }: Source): InventoryEdit[] => {
    const rebuilt = nodesNow.joined.filter((one) => one.role === role).map(({ name }) => hosts.get(name));
    const entries = withChildren(inventory, groupFor(inventory, role)).flatMap((group) =>
      (inventory.groups[group] ?? []).map(({ host }) => ({ group, host })),
    );
    const firstOld = entries.findIndex(({ host }) => !rebuilt.includes(host));
    return entries
      .slice(0, Math.max(0, firstOld))
      .filter(({ group }) => group === entries[firstOld]?.group)
      .map((entry) => ({ op: "put-last", ...entry }));
  };

/** Kubespray names a member by its position, unless its name is pinned. */
function memberNames({ inventory, nodesNow, hosts }: Source): InventoryEdit[] {
  const members = holdersOf(inventory, "etcd");
  return Object.entries(nodesNow.memberNames ?? {}).flatMap(([node, name]) => {
    const host = hosts.get(node) ?? "";
    const given =
      describeHost(inventory, host).variables[MEMBER_NAME] ?? `${MEMBER_PREFIX}${members.indexOf(host) + 1}`;
    const isRight = given === name || given.includes("{{") || !members.includes(host);
    return isRight ? [] : [setting(inventory, host, MEMBER_NAME, name)];
  });
}

// Masters come before members, since `etcd` is often only the parent of their group.
const ROUNDS = [
  addresses,
  newHosts,
  joins("control-plane"),
  joins("worker"),
  joins("etcd"),
  leaves,
  order("control-plane"),
  order("etcd"),
  memberNames,
];

export function followInventory(content: string, nodesNow: InventoryChanges): Change[] {
  if (inventoryKind(content) !== "kubespray") return [];
  const edits: InventoryEdit[] = [];
  let [text, source] = [content, read(content, nodesNow)];
  for (const round of ROUNDS) {
    const due = round(source);
    if (due.length === 0) continue;
    edits.push(...due);
    text = editInventory(text, due);
    source = read(text, nodesNow);
  }
  const left = unique(ROUNDS.flatMap((round) => round(source)).flatMap((edit) => ("host" in edit ? edit.host : [])));
  const lost = nodesNow.nodes.filter(
    ({ name, roles, absent }) => !absent && roles.length > 0 && !source.hosts.has(name),
  );
  if (left.length + lost.length === 0) return [{ kind: "inventory", edits }];
  throw new RepairError(
    `it cannot be made true for ${listOf(unique([...left, ...lost.map(({ name }) => name)]))}. List the hosts in each of their groups, with no child group, range or YAML alias in between.`,
  );
}

/** An address that goes to another machine cannot be followed in `group_vars`, since a second run would undo that. */
export function followVariables(path: string, content: string, { nodes, map }: InventoryChanges): Change[] {
  const { of, name = "" } = ownerOfVariables(path) ?? {};
  const node = nodes.find((one) => of === "host" && one.name === name.toLowerCase() && !one.absent);
  const stale = node ? staleVariables(readVariables(withoutMark(content)), node, map) : [];
  return [
    ...stale.map((key): Change => ({ kind: "key", name: key, value: node?.address ?? "" })),
    { kind: "addresses", map: mapWithin(content, withoutKeys(map, Object.values(map))) },
  ];
}
