import { RepairError } from "../../problem.ts";
import { linesOf, trimBlanks } from "../text.ts";
import { expandHosts } from "./ansible-ranges.ts";
import { readGroupValue, SHELL_WORD, withoutShellQuotes } from "./ansible-values.ts";

/** A piece of a line, and where it starts. */
export interface Word {
  readonly text: string;
  readonly start: number;
}

export interface Variable {
  readonly name: string;
  readonly value: string;
  readonly written: Word;
}

export interface Line {
  /** With its ending. */
  readonly text: string;
  /** As in its header: `nodes`, `OSEv3:vars`, `OSEv3:children`. */
  readonly section: string;
  readonly kind: "header" | "comment" | "hosts" | "child" | "variable";
  /** The pattern of hosts, or the child group. */
  readonly subject?: Word;
  readonly hosts: readonly string[];
  readonly port?: string;
  readonly variables: readonly Variable[];
  /** Where a further variable goes. */
  readonly end?: number;
}

const HEADER = /^[ \t]*\[([^:\]\s]+)(?::hosts|(:vars|:children))?\][ \t]*(?:#|\r?\n?$)/;
const NEXT_WORD = new RegExp(`[ \\t]*(${SHELL_WORD.source})`, "gy");
const WITH_PORT = /^(?:\[([\dA-Fa-f.]*:[\dA-Fa-f.]*:[\dA-Fa-f:.]*)\]|((?:[^:[\]]|\[[^\]]*\])+)):(\d+)$/;

export function sectionOf(line: string): string | undefined {
  const header = HEADER.exec(line);
  return header ? `${header[1]}${header[2] ?? ""}` : undefined;
}

type Entry = Partial<Line> & Pick<Line, "kind">;

function readHosts(text: string): Entry | undefined {
  const found = [...text.matchAll(NEXT_WORD)];
  const end = found.reduce((length, [match]) => length + match.length, 0);
  const [first, ...rest] = found.map(({ 0: match, 1: word = "", index }) => ({
    text: word,
    start: index + match.length - word.length,
  }));
  if (!first || !/^[ \t]*(?:#|\r?\n?$)/.test(text.slice(end))) return undefined;
  if (first.text.endsWith(":") && !first.text.endsWith("::")) return undefined;
  if (/^\[[^\]]*$/.test(first.text) || rest.some((word) => !word.text.includes("="))) return undefined;
  const [, bracketed, named, port] = WITH_PORT.exec(first.text) ?? [];
  const variables = rest.map(({ text: word, start }): Variable => {
    const plain = withoutShellQuotes(word);
    const name = plain.slice(0, plain.indexOf("="));
    return { name, value: readGroupValue(plain.slice(name.length + 1)), written: { text: word, start } };
  });
  const subject = { text: named ?? first.text, start: first.start };
  const hosts = bracketed ? [bracketed] : expandHosts(withoutShellQuotes(subject.text));
  return { kind: "hosts", subject, hosts, port, variables, end };
}

function readVariable(text: string): Entry | undefined {
  const before = /^[^=]*=[ \t]*/.exec(text)?.[0];
  if (before === undefined) return undefined;
  const name = trimBlanks(before.slice(0, before.indexOf("="))).replace(/^[ \t]+/, "");
  const value = trimBlanks(text.slice(before.length));
  const written = { text: value, start: before.length };
  return { kind: "variable", variables: [{ name, value: readGroupValue(value), written }] };
}

function readEntry(text: string, section: string): Entry | undefined {
  if (sectionOf(text)) return { kind: "header" };
  if (/^[ \t]*(?:[#;]|\r?\n?$)/.test(text)) return { kind: "comment" };
  if (section.endsWith(":vars")) return readVariable(text);
  const entry = readHosts(text);
  return entry && section.endsWith(":children") ? { kind: "child", subject: entry.subject } : entry;
}

export function readLines(text: string, section = "ungrouped"): Line[] {
  // Read as one line, such a file would pass for a single comment.
  if (/\r(?!\n|$)/.test(text))
    throw new RepairError("The inventory has lines that end in CR alone. Save it with LF or CRLF endings.");
  return linesOf(text).map((line, index) => {
    section = sectionOf(line) ?? section;
    const entry = readEntry(line, section);
    // The line itself is not shown, since it may hold a password.
    if (!entry) {
      throw new RepairError(
        `Line ${index + 1} of the inventory, in [${section}], cannot be read. Look for an open quote or bracket, or a variable without "=".`,
      );
    }
    return { text: line, section, hosts: [], variables: [], ...entry };
  });
}
