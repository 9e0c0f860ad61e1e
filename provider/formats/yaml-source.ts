import { isCollection, isMap, isNode, isPair, isScalar, isSeq, type Pair, type YAMLMap, type YAMLSeq } from "yaml";
import { type Splice, spliceAll, toUtf8 } from "./text.ts";

// Edits of YAML by the positions of parsed nodes. Any number of them from one parse are made together, by `spliceAll`.

/** Installers read YAML 1.1, in which `no` and `1.10` are not text. */
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:[a-z][\w.-]*|\d+(?:\.\d+){3})$/i;

export function writeScalar(value: string): string {
  return PLAIN.test(value) ? value : toUtf8(JSON.stringify(value));
}

export function startOf(node: unknown): number {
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

export function lineStart(text: string, at: number): number {
  return at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0;
}

function nextLine(text: string, node: unknown): number {
  return text.indexOf("\n", endOf(node) - 1) + 1;
}

export function indentOf(text: string, node: unknown): string {
  return " ".repeat(startOf(node) - lineStart(text, startOf(node)));
}

function insertAt(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

function insertLines(text: string, after: unknown, lines: readonly string[]): Splice {
  const at = nextLine(text, after);
  const newline = text[at - 2] === "\r" ? "\r\n" : "\n";
  return insertAt(at, lines.map((line) => line + newline).join(""));
}

function insertInFlow(collection: YAMLMap | YAMLSeq, after: unknown, entry: string): Splice {
  return after === undefined ? insertAt(startOf(collection) + 1, entry) : insertAt(endOf(after), `, ${entry}`);
}

/** Sets a scalar, in the quotes that it has. */
export function replaceScalar(text: string, node: unknown, value: string, written = writeScalar(value)): Splice {
  const old = sourceOf(text, node);
  if (old === "") return insertAt(text.lastIndexOf(":", startOf(node) - 1) + 1, ` ${written}`);
  const quote = /^["']/.exec(old)?.[0];
  return { start: startOf(node), end: endOf(node), text: quote ? quote + value + quote : written };
}

/** For a single edit. */
export function setScalar(text: string, node: unknown, value: string, written?: string): string {
  return spliceAll(text, [replaceScalar(text, node, value, written)]);
}

export function pairOf(map: unknown, key: string): Pair | undefined {
  return isMap(map) ? map.items.find((pair) => isScalar(pair.key) && pair.key.value === key) : undefined;
}

/** Adds items, given as YAML, after another. An item of several entries is a block map. */
export function insertItems(
  text: string,
  list: YAMLSeq,
  after: unknown,
  items: readonly (readonly string[])[],
): Splice {
  if (list.flow) return insertInFlow(list, after, items.flat().join(", "));
  const dash = `${indentOf(text, list)}- `;
  const lines = items.flatMap((item) =>
    item.map((entry, index) => (index === 0 ? dash : " ".repeat(dash.length)) + entry),
  );
  return insertLines(text, after, lines);
}

/** Adds items to the list under a key, which may be empty or missing. */
export function appendUnder(text: string, map: YAMLMap, key: string, items: readonly string[]): Splice {
  const pair = pairOf(map, key);
  const flow = `[${items.join(", ")}]`;
  if (isSeq(pair?.value))
    return insertItems(
      text,
      pair.value,
      pair.value.items.at(-1),
      items.map((item) => [item]),
    );
  if (pair && (map.flow || sourceOf(text, pair.value) !== "")) {
    const { start, end } = replaceScalar(text, pair.value, "");
    return { start, end, text: start === end ? ` ${flow}` : flow };
  }
  if (map.flow) return insertInFlow(map, map.items.at(-1), `${key}: ${flow}`);
  const indent = indentOf(text, map.items[0]);
  const lines = items.map((item) => `${indent}- ${item}`);
  return pair ? insertLines(text, pair.key, lines) : insertLines(text, map, [`${indent}${key}:`, ...lines]);
}

/** What a pattern captures at a place in a text, looking back or ahead. */
function lengthAt(text: string, at: number, pattern: RegExp): number {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[1]?.length ?? 0;
}

/** Of a map, only in flow style. */
export function removeItems(
  text: string,
  list: YAMLSeq | YAMLMap,
  goes: (item: unknown, index: number) => boolean,
): Splice[] {
  const commaAfter = (item: unknown): number => lengthAt(text, endOf(item), /([ \t]*,[ \t]*)/y);
  const lastKept = list.items.findLastIndex((item, index) => !goes(item, index));
  return list.items.flatMap((item, index): Splice[] => {
    if (!goes(item, index)) return [];
    if (!list.flow) {
      const from = index > 0 ? nextLine(text, list.items[index - 1]) : lineStart(text, startOf(list));
      const dash = text.slice(from, startOf(item)).search(/^ *-(?=[ \t\r\n])/m);
      return [{ start: from + dash, end: nextLine(text, item), text: "" }];
    }
    // A list that ended without a comma still does.
    const endsList = index === lastKept + 1 && commaAfter(list.items.at(-1)) === 0;
    const before = endsList ? lengthAt(text, startOf(item), /(?<=(,[ \t]*))/y) : 0;
    return [{ start: startOf(item) - before, end: endOf(item) + commaAfter(item), text: "" }];
  });
}
