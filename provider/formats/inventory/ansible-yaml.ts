// An Ansible inventory in YAML form: groups, each with its `hosts`, `vars` and `children`.
import { type Document, isMap, isNode, isScalar, type Pair, parseDocument } from "yaml";
import { RepairError } from "../../problem.ts";
import { fromUtf8, type Splice, spliceAll } from "../text.ts";
import { pairOf, replaceScalar } from "../yaml-source.ts";
import { addEntries, type Entries, moveToEnd, removeEntry } from "../yaml-maps.ts";
import { expandHosts } from "./ansible-ranges.ts";
import type { Inventory, InventoryEdit } from "./ansible-types.ts";

// Every host may merge its login from one anchor.
const MOST_ALIASES = 10_000;

/** Every scalar is read as text, so that a password such as 007 stays as typed. */
function parse(text: string): Document {
  const document = parseDocument(text, { schema: "failsafe", merge: true, uniqueKeys: false, logLevel: "error" });
  // The parser's own message quotes the line, which may hold a password.
  const [error] = document.errors;
  if (error) throw new RepairError(`It is not valid YAML at line ${error.linePos?.[0].line}.`);
  return document;
}

function dataOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch {
    throw new RepairError("It has a YAML alias without an anchor. A value that starts with * needs quotes.");
  }
}

const entriesOf = (value: unknown): [string, unknown][] =>
  typeof value === "object" && value && !Array.isArray(value) ? Object.entries(value) : [];

const EMPTY: unknown[] = ["", "~", "null", null, undefined];

/** Only Ansible can open a value from its vault, so that reads as a template does. */
function variablesOf(value: unknown): Record<string, string> {
  const texts = entriesOf(value).flatMap(([name, one]) =>
    typeof one === "string" && !EMPTY.includes(one) ? [[name, one] as const] : [],
  );
  return Object.fromEntries(texts.map(([name, one]) => [name, one.startsWith("$ANSIBLE_VAULT") ? "{{ vault }}" : one]));
}

/** The plain values in a file of `group_vars` or `host_vars`. */
export function readVariables(text: string): Record<string, string> {
  return variablesOf(dataOf(parse(fromUtf8(text))));
}

export function readYamlInventory(text: string): Inventory {
  const inventory: Inventory = { groups: {}, variables: {}, children: {} };
  const { groups, variables, children } = inventory;
  const read = ([group, body]: [string, unknown], above: readonly string[]): void => {
    if (above.includes(group) || group in Object.prototype) return;
    const { hosts, vars, children: below } = Object.fromEntries(entriesOf(body));
    if (Array.isArray(hosts) || Array.isArray(below))
      throw new RepairError(`The group ${group} has a list, where Ansible takes only names with a colon after each.`);
    const listed = typeof hosts === "string" && !EMPTY.includes(hosts) ? [[hosts, ""] as const] : entriesOf(hosts);
    (groups[group] ??= []).push(
      ...listed.flatMap(([pattern, own]) =>
        expandHosts(pattern).map((host) => ({ host, variables: variablesOf(own) })),
      ),
    );
    variables[group] = { ...variables[group], ...variablesOf(vars) };
    (children[group] ??= []).push(...entriesOf(below).map(([name]) => name));
    for (const child of entriesOf(below)) read(child, [...above, group]);
  };
  for (const group of entriesOf(dataOf(parse(fromUtf8(text))))) read(group, []);
  return inventory;
}

const nameOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : "");
const pairsIn = (map: unknown): Pair[] => (isMap(map) ? map.items : []);

/** A group may be spelled out in several places. */
function groupsIn(map: unknown): Pair[] {
  return pairsIn(map).flatMap((pair) => [pair, ...groupsIn(pairOf(pair.value, "children")?.value)]);
}

interface Entry {
  readonly group: string;
  readonly hosts: Pair;
  readonly host: Pair;
}

function entriesByHost({ contents }: Document): Map<string, Entry[]> {
  const entries = groupsIn(contents).flatMap((group) => {
    const hosts = pairOf(group.value, "hosts");
    return hosts ? pairsIn(hosts.value).map((host) => ({ group: nameOf(group), hosts, host })) : [];
  });
  return Map.groupBy(entries, ({ host }) => nameOf(host));
}

function addHost(text: string, document: Document, name: string, host: Entries): Splice[] {
  const places = groupsIn(document.contents).filter((pair) => nameOf(pair) === name);
  const group = places.findLast(({ value }) => pairOf(value, "hosts")) ?? places.at(-1);
  const hosts = pairOf(group?.value, "hosts");
  if (group) return hosts ? addEntries(text, hosts, host) : addEntries(text, group, { hosts: host });
  return addEntries(text, { key: undefined, value: document.contents }, { [name]: { hosts: host } });
}

/** An entry that is an alias follows its anchor, or stays as it is. */
function setVariable(text: string, { host }: Entry, name: string, value: string): Splice[] {
  const old = pairOf(host.value, name)?.value;
  if (!isNode(old)) return addEntries(text, host, { [name]: value });
  return isScalar(old) && old.value !== value ? [replaceScalar(text, old, value)] : [];
}

function splicesFor(text: string, document: Document, entries: readonly Entry[], edit: InventoryEdit): Splice[] {
  const within = (group?: string): Entry[] => entries.filter((entry) => entry.group === (group ?? entry.group));
  switch (edit.op) {
    case "add":
      return within(edit.group).length > 0
        ? []
        : addHost(text, document, edit.group, { [edit.host]: edit.variables ?? {} });
    case "drop":
      return within(edit.group).flatMap(({ hosts, host }) => removeEntry(text, hosts.value, host));
    case "put-last":
      return within(edit.group).flatMap(({ hosts, host }) => moveToEnd(text, hosts.value, host));
    case "set":
      return entries
        .filter(({ group }) => edit.groups?.includes(group) ?? true)
        .flatMap((entry) => setVariable(text, entry, edit.name, edit.value));
    case "move":
    case "set-group-variable":
      throw new RepairError("This change takes an inventory in INI form.");
  }
}

/** What is written through an alias or a range stays as it is, so the caller has to check the result. */
export function editYamlInventory(original: string, edits: readonly InventoryEdit[]): string {
  let [text, rest] = [original, edits];
  while (rest.length > 0) {
    const document = parse(text);
    const byHost = entriesByHost(document);
    const entriesFor = (edit: InventoryEdit): Entry[] => ("host" in edit && byHost.get(edit.host)) || [];
    // A move of every host sets hundreds of values, and those that are there already take one parse together.
    const isInPlace = (edit: InventoryEdit): boolean =>
      edit.op === "set" &&
      entriesFor(edit).every(
        ({ group, host }) => edit.groups?.includes(group) === false || pairOf(host.value, edit.name),
      );
    const stop = rest.findIndex((edit) => !isInPlace(edit));
    const now = rest.slice(0, stop < 0 ? undefined : Math.max(stop, 1));
    const before = text;
    text = spliceAll(
      text,
      now.flatMap((edit) => splicesFor(before, document, entriesFor(edit), edit)),
    );
    rest = rest.slice(now.length);
  }
  return text;
}
