import { createHash } from "node:crypto";
import { parseAllDocuments } from "yaml";
import { remembered } from "../collections.ts";
import { RepairError } from "../problem.ts";

/** Host files are held one character per byte, so that an edit keeps every byte it does not mean to change. */
export const BYTES = "latin1";

export function fromUtf8(bytes: string): string {
  return Buffer.from(bytes, BYTES).toString();
}

export function toUtf8(text: string): string {
  return Buffer.from(text).toString(BYTES);
}

export function hashOf(content: string): string {
  return createHash("sha256").update(content, BYTES).digest("hex");
}

export function withoutMark(content: string): string {
  return content.replace(/^\xEF\xBB\xBF/, "");
}

/** Edits what follows a byte-order mark, which is no part of the first line. */
export function editText(content: string, edit: (text: string) => string): string {
  const text = withoutMark(content);
  return content.slice(0, content.length - text.length) + edit(text);
}

/** Edits text in which every line has an ending, and keeps the file's byte-order mark and the way it ends. */
export function editWholeLines(content: string, edit: (text: string) => string): string {
  return editText(content, (text) =>
    text === "" || text.endsWith("\n") ? edit(text) : edit(text + newlineOf(text)).replace(/\r?\n$/, ""),
  );
}

export function splice(text: string, start: number, end: number, replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}

/** A stretch of a text, and what stands there or is to. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Makes edits whose positions are all those in the original, in one pass. Where two overlap, both stretches go. */
export function spliceAll(original: string, splices: readonly Splice[]): string {
  let done = 0;
  let edited = "";
  for (const { start, end, text } of splices.toSorted((left, right) => left.start - right.start)) {
    edited += original.slice(done, start) + text;
    done = Math.max(done, end);
  }
  return edited + original.slice(done);
}

/** `trimEnd` would also take the last byte of a character such as "à". */
export function trimBlanks(text: string): string {
  return text.replace(/(?<![ \t\r\n])[ \t\r\n]+$/, "");
}

/** Text that is about to be written where a space or a line break would make it more than a value. */
export function oneWord(text: string, alsoBarred = ""): string {
  if (/^[!-~\x80-\xFF]*$/.test(text) && ![...alsoBarred].some((character) => text.includes(character))) return text;
  throw new RepairError(`${JSON.stringify(text)} cannot be written to a file, since it is not one plain word.`);
}

/** For a word that may come to stand between quotes. */
export function quotable(text: string): string {
  return oneWord(text, `"'\\`);
}

/** Lines with their endings. */
export function linesOf(content: string): string[] {
  return content.split(/(?<=\n)/);
}

export function newlineOf(content: string): string {
  return content.includes("\r\n") ? "\r\n" : "\n";
}

export function appendLines(content: string, lines: readonly string[]): string {
  if (lines.length === 0) return content;
  const newline = newlineOf(content);
  return content + (content === "" || content.endsWith("\n") ? "" : newline) + lines.join(newline) + newline;
}

function parseYaml(content: string): unknown {
  const [document] = parseAllDocuments(new TextDecoder().decode(Buffer.from(content, BYTES)), {
    uniqueKeys: false,
    logLevel: "error",
  });
  try {
    return document?.errors.length === 0 ? (document.toJS() ?? undefined) : undefined;
  } catch {
    // An alias without an anchor shows only now.
    return undefined;
  }
}

// A plan looks at the same manifests and kubeconfigs many times, and parsing them would be most of its time.
const parsed = remembered(parseYaml);

/** The first document of a host's YAML or JSON file as data, or nothing if it does not parse. Do not change it. */
export function readYaml<T>(content: string): T | undefined {
  return parsed(content) as T | undefined;
}

/** What follows a keyword in a script's output, for each line that starts with it. */
export function valuesAfter(keyword: string, output: string): string[] {
  return output.match(new RegExp(`(?<=^${keyword} ).+`, "gm")) ?? [];
}

/** A host's text as one line that cannot steer a terminal. */
export function oneLine(text: string): string {
  return text.replace(/[\p{C}\s]+/gu, " ").trim();
}
