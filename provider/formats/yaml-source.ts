import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { newlineOf, splice, toUtf8 } from "./text.ts";

// Edits of YAML by the positions of parsed nodes. Each leaves those positions stale, so parse again after it.

/** Installers read YAML 1.1, in which `no` and `1.10` are not text. */
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:[a-z][\w.-]*|\d+(?:\.\d+){3})$/i;

export function writeScalar(value: string): string {
  return PLAIN.test(value) ? value : toUtf8(JSON.stringify(value));
}

function startOf(node: unknown): number {
  if (isPair(node)) return startOf(node.key);
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}

/** A block's own range takes in the comments after it. */
export function endOf(node: unknown): number {
  if (isPair(node)) return endOf(node.value ?? node.key);
  if (isCollection(node) && !node.flow) return endOf(node.items.at(-1));
  return (isNode(node) ? node.range?.[1] : undefined) ?? 0;
}

export function sourceOf(text: string, node: unknown): string {
  return text.slice(startOf(node), endOf(node));
}

function lineStart(text: string, at: number): number {
  return text.slice(0, at).lastIndexOf("\n") + 1;
}

function nextLine(text: string, node: unknown): number {
  return text.indexOf("\n", endOf(node) - 1) + 1;
}

export function indentOf(text: string, node: unknown): string {
  return " ".repeat(startOf(node) - lineStart(text, startOf(node)));
}

function insertLines(text: string, after: unknown, lines: readonly string[]): string {
  const at = nextLine(text, after);
  return splice(text, at, at, lines.map((line) => line + newlineOf(text)).join(""));
}

function insertInFlow(text: string, collection: YAMLMap | YAMLSeq, after: unknown, entry: string): string {
  const at = after === undefined ? startOf(collection) + 1 : endOf(after);
  return splice(text, at, at, after === undefined ? entry : `, ${entry}`);
}

/** Sets a scalar, in the quotes that it has. */
export function setScalar(text: string, node: unknown, value: string, written = writeScalar(value)): string {
  const old = sourceOf(text, node);
  if (old === "") {
    const colon = text.lastIndexOf(":", startOf(node) - 1) + 1;
    return splice(text, colon, colon, ` ${written}`);
  }
  const quote = /^["']/.exec(old)?.[0];
  return splice(text, startOf(node), endOf(node), quote ? quote + value + quote : written);
}

export function pairOf(map: unknown, key: string): Pair | undefined {
  return isMap(map) ? map.items.find((pair) => isScalar(pair.key) && pair.key.value === key) : undefined;
}

/** Adds an item, given as YAML, after another. Several entries make a block map. */
export function insertItem(text: string, list: YAMLSeq, after: unknown, entries: readonly string[]): string {
  if (list.flow) return insertInFlow(text, list, after, entries.join(", "));
  const dash = `${indentOf(text, list)}- `;
  const lines = entries.map((entry, index) => (index === 0 ? dash : " ".repeat(dash.length)) + entry);
  return insertLines(text, after, lines);
}

/** Adds an item to the list under a key, which may be empty or missing. */
export function appendUnder(text: string, map: YAMLMap, key: string, item: string): string {
  const pair = pairOf(map, key);
  if (isSeq(pair?.value)) return insertItem(text, pair.value, pair.value.items.at(-1), [item]);
  if (pair && (map.flow || sourceOf(text, pair.value) !== "")) return setScalar(text, pair.value, item, `[${item}]`);
  if (map.flow) return insertInFlow(text, map, map.items.at(-1), `${key}: [${item}]`);
  const indent = indentOf(text, map.items[0]);
  if (pair) return insertLines(text, pair.key, [`${indent}- ${item}`]);
  return insertLines(text, map, [`${indent}${key}:`, `${indent}- ${item}`]);
}

export function removeItem(text: string, list: YAMLSeq, item: Node): string {
  if (!list.flow) {
    const dash = [...text.slice(0, startOf(item)).matchAll(/(?<=^|\n) *-(?=[ \t\r\n])/g)].at(-1);
    return splice(text, dash?.index ?? 0, nextLine(text, item), "");
  }
  const comma = /^[ \t]*,[ \t]*/.exec(text.slice(endOf(item)))?.[0];
  const before = comma ? "" : (/,[ \t]*$/.exec(text.slice(0, startOf(item)))?.[0] ?? "");
  return splice(text, startOf(item) - before.length, endOf(item) + (comma?.length ?? 0), "");
}
