import { createHash } from "node:crypto";
import { parseAllDocuments } from "yaml";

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
  const [document] = parseAllDocuments(new TextDecoder().decode(Buffer.from(content, BYTES)), { uniqueKeys: false });
  try {
    return document?.errors.length === 0 ? (document.toJS() ?? undefined) : undefined;
  } catch {
    // An alias without an anchor shows only now.
    return undefined;
  }
}

// A plan looks at the same manifests and kubeconfigs many times, and parsing them would be most of its time.
const parsed = new Map<string, unknown>();

/** The first document of a host's YAML or JSON file as data, or nothing if it does not parse. Do not change it. */
export function readYaml<T>(content: string): T | undefined {
  if (!parsed.has(content)) parsed.set(content, parseYaml(content));
  return parsed.get(content) as T | undefined;
}
