import { posix } from "node:path";
import { SCANNED_KINDS } from "../../formats/objects/scanned.ts";

/** What a line under `kubemend:rewrite` names. `place` is spelled as the search prints it. */
export interface Entry {
  readonly place: string;
  readonly file?: { readonly node: string; readonly path: string };
}

/** A stack file cannot hold bytes that are not UTF-8, nor a list a line break, so these are written as `\xNN`. */
export function spellPath(path: string): string {
  return path.replace(/[\p{Cc}\p{Cs}]/gu, (byte) => `\\x${(byte.charCodeAt(0) & 0xff).toString(16).padStart(2, "0")}`);
}

export function filePlace(node: string, path: string): string {
  return `${node}:${spellPath(path)}`;
}

export function parseEntry(text: string): Entry | undefined {
  const [, node, written] = /^([^/]+):(\/.+)$/.exec(text.trim()) ?? [];
  const path = written && posix.normalize(written);
  if (node && path) return { place: filePlace(node, path), file: { node, path } };
  const [, kind = "", name] = /^(\w+)\/([^/\s]+\/[^/\s]+)$/.exec(text.trim()) ?? [];
  const isScanned = SCANNED_KINDS.some((one) => one.toLowerCase() === kind.toLowerCase());
  return isScanned ? { place: `${kind.toLowerCase()}/${name}` } : undefined;
}

export function isNamed({ aliases }: { aliases: readonly string[] }, entries: readonly string[]): boolean {
  return entries.some((entry) => aliases.includes(parseEntry(entry)?.place ?? ""));
}

/** A place as an item of a YAML list. */
export function asEntry(place: string): string {
  return `- ${/^[\w./:@+-]*\w$/.test(place) ? place : JSON.stringify(place)}`;
}
