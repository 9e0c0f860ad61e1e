import { createHash } from "node:crypto";
import { parseDocument } from "yaml";

/** Host files are held one character per byte, so that an edit keeps every byte it does not mean to change. */
export const BYTES = "latin1";

export function hashOf(content: string): string {
  return createHash("sha256").update(content, BYTES).digest("hex");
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

/** A host's YAML or JSON file as data, or nothing if it does not parse. */
export function readYaml<T>(content: string): T | undefined {
  const document = parseDocument(new TextDecoder().decode(Buffer.from(content, BYTES)), { uniqueKeys: false });
  return document.errors.length === 0 ? ((document.toJS() as T | null) ?? undefined) : undefined;
}
