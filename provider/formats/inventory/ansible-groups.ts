// Which groups a host is in, and which variables it has, as Ansible works that out.
import { basename } from "node:path";
import { present, unique } from "../../collections.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { withoutMark } from "../text.ts";
import type { Inventory } from "./ansible-types.ts";
import { readVariables } from "./ansible-yaml.ts";

export type Variables = Readonly<Record<string, string>>;

function parentsOf({ children }: Inventory, group: string): string[] {
  return Object.keys(children).filter((parent) => children[parent]?.includes(group));
}

/** A group and those above it, by every way up. */
function lineage(inventory: Inventory, group: string, below: readonly string[] = []): string[] {
  if (below.includes(group)) return [];
  return [group, ...parentsOf(inventory, group).flatMap((parent) => lineage(inventory, parent, [...below, group]))];
}

/** A group and those below it, nearest first. */
export function withChildren({ children }: Inventory, group: string): string[] {
  const found = new Set([group]);
  for (const one of found) for (const child of children[one] ?? []) found.add(child);
  return [...found];
}

/** In the order in which playbooks count them. */
export function hostsIn(inventory: Inventory, group: string): string[] {
  return unique(withChildren(inventory, group).flatMap((one) => inventory.groups[one]?.map(({ host }) => host) ?? []));
}

/** The places that list a host, each with the variables that it gives. */
export function entriesOf({ groups }: Inventory, host: string): { group: string; variables: Variables }[] {
  return Object.entries(groups).flatMap(([group, hosts]) =>
    hosts.filter((one) => one.host === host).map(({ variables }) => ({ group, variables })),
  );
}

/** A host's groups, and its variables: its own beat its groups', and a child group's beat its parent's. */
export function describeHost(inventory: Inventory, host: string): { groups: string[]; variables: Variables } {
  const lines = entriesOf(inventory, host);
  const depthOf = (group: string): number => lineage(inventory, group).length;
  const groups = unique(lines.flatMap(({ group }) => lineage(inventory, group)))
    .sort()
    .sort((left, right) => depthOf(left) - depthOf(right));
  const layers = [
    ...unique(["all", ...groups]).map((group) => inventory.variables[group]),
    ...lines.map((line) => line.variables),
  ];
  const entries = present(layers).flatMap((layer) => Object.entries(layer));
  return {
    groups,
    variables: Object.fromEntries(Object.entries(Object.fromEntries(entries)).filter(([, value]) => value)),
  };
}

/** Whose variables a file beside the inventory holds. `path` starts at the inventory's folder. */
export function ownerOfVariables(path: string): { of: "group" | "host"; name: string } | undefined {
  const [, of, name = ""] = /^(group|host)_vars\/([^/]+?)(?:\.ya?ml|\.json|\/.*)?$/.exec(path) ?? [];
  const isRead = /^[^.]+$|^[^.].*\.(ya?ml|json)$/.test(basename(path)) || path === `host_vars/${name}`;
  return (of === "group" || of === "host") && isRead && !path.endsWith("~") ? { of, name } : undefined;
}

/** The inventory with the variables of its `group_vars` and `host_vars`, which beat its own. */
export function withVariableFiles(inventory: Inventory, files: Readonly<Record<string, string>>): Inventory {
  const { groups, variables } = structuredClone(inventory);
  for (const [path, content] of Object.entries(files)) {
    const { of, name = "" } = ownerOfVariables(path) ?? {};
    try {
      const own = readVariables(withoutMark(content));
      if (of === "group") variables[name] = { ...variables[name], ...own };
      else for (const one of Object.values(groups).flat()) if (one.host === name) Object.assign(one.variables, own);
    } catch (error) {
      throw new RepairError(`${path}: ${messageOf(error)}`);
    }
  }
  return { ...inventory, groups, variables };
}
