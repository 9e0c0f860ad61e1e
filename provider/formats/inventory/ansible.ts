import { RepairError } from "../../problem.ts";
import { appendLines, editWholeLines, newlineOf, splice, withoutMark } from "../text.ts";
import { type Line, readLines } from "./ansible-lines.ts";
import { splitAround } from "./ansible-ranges.ts";
import { commentAfter, inQuotesOf, writeGroupValue, writeHostValue } from "./ansible-values.ts";

export interface Inventory {
  /** Each host has the variables of its own line; `host:port` gives `ansible_port`. */
  readonly groups: Record<string, { host: string; variables: Record<string, string> }[]>;
  /** By group. */
  readonly variables: Record<string, Record<string, string>>;
  readonly children: Record<string, string[]>;
}

export type InventoryEdit =
  | { op: "add"; group: string; host: string; variables?: Record<string, string>; childOf?: string }
  | { op: "drop"; host: string; group?: string }
  | { op: "move"; host: string; from: string; to: string }
  | { op: "set"; host: string; name: string; value: string; groups?: readonly string[] }
  | { op: "set-group-variable"; group: string; name: string; value: string };

function variablesOf(lines: readonly Line[]): Record<string, string> {
  return Object.fromEntries(lines.flatMap((line) => line.variables.map(({ name, value }) => [name, value])));
}

/** Reads an Ansible inventory in INI form. */
export function readInventory(content: string): Inventory {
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

function editLines(text: string, edit: (line: Line) => string): string {
  return readLines(text).map(edit).join("");
}

/** Adds a line after a section's last entry, since installers treat the first host specially. */
function append(text: string, section: string, entry: string): string {
  const lines = readLines(text);
  const last = lines.findLastIndex((line) => line.section === section && line.kind !== "comment");
  if (last < 0) return appendLines(text, [...(/(?:^|\n\r?\n)$/.test(text) ? [] : [""]), `[${section}]`, entry]);
  return lines.map((line, index) => line.text + (index === last ? entry + newlineOf(text) : "")).join("");
}

/** The lines that take the place of a range, so that the host has one to itself. */
function splitLine(line: Line, host: string): Line[] {
  const { subject, hosts, text } = line;
  if (!subject || hosts.length < 2) return [line];
  const end = subject.start + subject.text.length;
  const pieces = splitAround(subject.text, host).map((pattern) => splice(text, subject.start, end, pattern));
  return readLines(pieces.join(""));
}

function editHost(line: Line, host: string, edit: (own: Line) => string): string {
  if (!line.hosts.includes(host)) return line.text;
  return splitLine(line, host)
    .map((piece) => (piece.hosts.includes(host) ? edit(piece) : piece.text))
    .join("");
}

function lineOf(text: string, group: string, host: string): Line | undefined {
  return readLines(text).find((line) => line.section === group && line.hosts.includes(host));
}

function drop(text: string, host: string, group: string | undefined): string {
  return editLines(text, (line) =>
    line.section === (group ?? line.section) ? editHost(line, host, () => "") : line.text,
  );
}

function withHostVariable({ text, variables, end = 0 }: Line, name: string, value: string): string {
  const old = variables.findLast((variable) => variable.name === name)?.written;
  if (!old) return splice(text, end, end, ` ${name}=${writeHostValue(value)}`);
  const written = inQuotesOf(old.text.slice(name.length + 1), writeHostValue(value));
  return splice(text, old.start, old.start + old.text.length, `${name}=${written}`);
}

function set(text: string, host: string, name: string, value: string, groups?: readonly string[]): string {
  return editLines(text, (line) =>
    (groups?.includes(line.section) ?? true) && variablesOf([line])[name] !== value
      ? editHost(line, host, (own) => withHostVariable(own, name, value))
      : line.text,
  );
}

function setGroupVariable(text: string, group: string, name: string, value: string): string {
  const section = `${group}:vars`;
  const defines = (line: Line): boolean => line.section === section && line.variables[0]?.name === name;
  if (!readLines(text).some(defines)) return append(text, section, `${name}=${writeGroupValue(value)}`);
  return editLines(text, (line) => {
    const [old] = line.variables;
    if (!old || !defines(line) || old.value === value) return line.text;
    const { text: was, start } = old.written;
    const written = inQuotesOf(was, writeGroupValue(value, was.startsWith('"') ? '"' : "'"));
    return splice(line.text, start, start + was.length, written + commentAfter(was));
  });
}

function add(text: string, { group, host, variables = {}, childOf }: Extract<InventoryEdit, { op: "add" }>): string {
  const listed = lineOf(text, group, host) ? text : append(text, group, host);
  const whole = Object.entries(variables).reduce((now, [name, value]) => set(now, host, name, value, [group]), listed);
  if (!childOf || readInventory(whole).children[childOf]?.includes(group)) return whole;
  return append(whole, `${childOf}:children`, group);
}

function move(text: string, host: string, from: string, to: string): string {
  const line = lineOf(text, from, host);
  if (!line || from === to) return text;
  const rest = drop(text, host, from);
  const own = splitLine(line, host).find((piece) => piece.hosts.includes(host)) ?? line;
  if (!lineOf(rest, to, host)) return append(rest, to, own.text.replace(/\r?\n$/, ""));
  return add(rest, { op: "add", group: to, host, variables: variablesOf([own]) });
}

function apply(text: string, edit: InventoryEdit): string {
  switch (edit.op) {
    case "add":
      return add(text, edit);
    case "drop":
      return drop(text, edit.host, edit.group);
    case "move":
      return move(text, edit.host, edit.from, edit.to);
    case "set":
      return set(text, edit.host, edit.name, edit.value, edit.groups);
    case "set-group-variable":
      return setGroupVariable(text, edit.group, edit.name, edit.value);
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
  return editWholeLines(content, (text) => edits.reduce(apply, text));
}
