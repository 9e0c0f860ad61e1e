import { posix } from "node:path";
import { SWEPT_KINDS } from "../../formats/objects/swept.ts";

/** What a line under `kubemend:rewrite` names. `place` is spelled as the sweep prints it. */
export interface Entry {
  readonly place: string;
  readonly file?: { readonly node: string; readonly path: string };
}

export function filePlace(node: string, path: string): string {
  return `${node}:${path}`;
}

export function parseEntry(text: string): Entry | undefined {
  const [, node, written] = /^([^/]+):(\/.+)$/.exec(text.trim()) ?? [];
  const path = written && posix.normalize(written);
  if (node && path) return { place: filePlace(node, path), file: { node, path } };
  const [, kind = "", name] = /^(\w+)\/([^/\s]+\/[^/\s]+)$/.exec(text.trim()) ?? [];
  const isSwept = SWEPT_KINDS.some((one) => one.toLowerCase() === kind.toLowerCase());
  return isSwept ? { place: `${kind.toLowerCase()}/${name}` } : undefined;
}

export function isNamed({ aliases }: { aliases: readonly string[] }, entries: readonly string[]): boolean {
  return entries.some((entry) => aliases.includes(parseEntry(entry)?.place ?? ""));
}

/** A place as an item of a YAML list. */
export function asEntry(place: string): string {
  return `- ${/^[\w./:@+-]*\w$/.test(place) ? place : JSON.stringify(place)}`;
}
