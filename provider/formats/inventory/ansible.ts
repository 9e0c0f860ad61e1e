import { RepairError } from "../../problem.ts";
import { editWholeLines, linesOf, splice, withoutMark } from "../text.ts";
import { Draft } from "./ansible-draft.ts";
import { type Line, readLines, sectionOf } from "./ansible-lines.ts";
import type { Inventory, InventoryEdit } from "./ansible-types.ts";
import { commentAfter, inQuotesOf, writeGroupValue, writeHostValue } from "./ansible-values.ts";
import { editYamlInventory, readYamlInventory } from "./ansible-yaml.ts";

function variablesOf(lines: readonly Line[]): Record<string, string> {
  return Object.fromEntries(lines.flatMap((line) => line.variables.map(({ name, value }) => [name, value])));
}

/** INI has sections, and no line of it is a name with a colon and nothing or a space after it. */
export function isYamlInventory(content: string): boolean {
  const text = withoutMark(content);
  return !linesOf(text).some(sectionOf) && /^[ {]*["']?[\w-]+["']?:(?!\S)/m.test(text);
}

/** Reads an Ansible inventory in INI or YAML form. */
export function readInventory(content: string): Inventory {
  if (isYamlInventory(content)) return readYamlInventory(withoutMark(content));
  const lines = readLines(withoutMark(content)).filter((line) => line.kind !== "comment");
  const sections = [...Map.groupBy(lines, (line) => line.section)];
  const read = <T>(kind: string | undefined, reader: (lines: Line[]) => T): Record<string, T> =>
    Object.fromEntries(
      sections.flatMap(([section, own]) => {
        const [group = "", suffix] = section.split(":");
        return suffix === kind ? [[group, reader(own)]] : [];
      }),
    );
  const hostsOf = (line: Line): Inventory["groups"][string] =>
    line.hosts.map((host) => ({
      host,
      variables: { ...(line.port && { ansible_port: line.port }), ...variablesOf([line]) },
    }));
  return {
    groups: read(undefined, (own) => own.flatMap(hostsOf)),
    variables: read("vars", variablesOf),
    children: read("children", (own) => own.flatMap((line) => line.subject?.text ?? [])),
  };
}

function withHostVariable({ text, variables, end = 0 }: Line, name: string, value: string): string {
  const old = variables.findLast((variable) => variable.name === name)?.written;
  if (!old) return splice(text, end, end, ` ${name}=${writeHostValue(value)}`);
  const written = inQuotesOf(old.text.slice(name.length + 1), writeHostValue(value));
  return splice(text, old.start, old.start + old.text.length, `${name}=${written}`);
}

function set(draft: Draft, host: string, name: string, value: string, groups?: readonly string[]): void {
  const isWrong = (line: Line): boolean =>
    (groups?.includes(line.section) ?? true) && variablesOf([line])[name] !== value;
  for (const line of draft.linesWith(host).filter(isWrong)) {
    const own = draft.isolate(line, host);
    draft.replace(own, withHostVariable(own, name, value));
  }
}

function lineOf(draft: Draft, group: string, host: string): Line | undefined {
  return draft.linesWith(host).find((line) => line.section === group);
}

function drop(draft: Draft, host: string, group: string | undefined): void {
  for (const line of draft.linesWith(host))
    if (line.section === (group ?? line.section)) draft.replace(draft.isolate(line, host), "");
}

function setGroupVariable(draft: Draft, group: string, name: string, value: string): void {
  const section = `${group}:vars`;
  const lines = draft.linesWith(name, section);
  if (lines.length === 0) draft.append(section, `${name}=${writeGroupValue(value)}`);
  for (const line of lines) {
    const [old] = line.variables;
    if (!old || old.value === value) continue;
    const { text: was, start } = old.written;
    const written = inQuotesOf(was, writeGroupValue(value, was.startsWith('"') ? '"' : "'"));
    draft.replace(line, splice(line.text, start, start + was.length, written + commentAfter(was)));
  }
}

function add(draft: Draft, { group, host, variables = {}, childOf }: Extract<InventoryEdit, { op: "add" }>): void {
  if (!lineOf(draft, group, host)) draft.append(group, host);
  for (const [name, value] of Object.entries(variables)) set(draft, host, name, value, [group]);
  const children = `${childOf}:children`;
  if (childOf && draft.linesWith(group, children).length === 0) draft.append(children, group);
}

function move(draft: Draft, host: string, from: string, to: string): void {
  const line = lineOf(draft, from, host);
  if (!line || from === to) return;
  const own = draft.isolate(line, host);
  drop(draft, host, from);
  if (lineOf(draft, to, host)) add(draft, { op: "add", group: to, host, variables: variablesOf([own]) });
  else draft.append(to, own.text.replace(/\r?\n$/, ""));
}

function putLast(draft: Draft, host: string, group: string): void {
  const line = lineOf(draft, group, host);
  if (!line) return;
  const own = draft.isolate(line, host);
  draft.replace(own, "");
  draft.append(group, own.text.replace(/\r?\n$/, ""));
}

function apply(draft: Draft, edit: InventoryEdit): void {
  switch (edit.op) {
    case "add":
      return add(draft, edit);
    case "drop":
      return drop(draft, edit.host, edit.group);
    case "move":
      return move(draft, edit.host, edit.from, edit.to);
    case "put-last":
      return putLast(draft, edit.host, edit.group);
    case "set":
      return set(draft, edit.host, edit.name, edit.value, edit.groups);
    case "set-group-variable":
      return setGroupVariable(draft, edit.group, edit.name, edit.value);
  }
}

function checkNames(edit: InventoryEdit): void {
  const names = Object.entries(edit).flatMap(([key, field]) => {
    if (key === "value" || field === undefined) return [];
    return key === "variables" ? Object.keys(field as object) : (field as string | readonly string[]);
  });
  const bad = names.find((name) => !/^[\w.:-]+$/.test(name));
  if (bad !== undefined) throw new RepairError(`"${bad}" cannot be a name in an inventory.`);
}

/** Ansible ends a line at more characters than a newline, and those are not escaped. */
function checkValues(edit: InventoryEdit): void {
  const values = "value" in edit ? [edit.value] : Object.values(("variables" in edit && edit.variables) || {});
  // The value is not shown, since it may be a password.
  if (values.some((value) => /(?![\t\r\n])[\p{Cc}\p{Zl}\p{Zp}]/u.test(value)))
    throw new RepairError("A value with a control character cannot be written to an inventory.");
}

/** Applies edits in order. Each changes nothing when it is repeated, and every other byte stays. */
export function editInventory(content: string, edits: readonly InventoryEdit[]): string {
  edits.forEach(checkNames);
  edits.forEach(checkValues);
  return editWholeLines(content, (text) => {
    if (edits.length === 0) return text;
    if (isYamlInventory(text)) return editYamlInventory(text, edits);
    const draft = new Draft(text);
    for (const edit of edits) apply(draft, edit);
    return draft.toString();
  });
}
