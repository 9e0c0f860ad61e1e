// Edits of the entries of YAML maps, by the positions of parsed nodes.
import { isMap, isNode, isScalar, type Pair } from "yaml";
import { newlineOf, type Splice } from "./text.ts";
import { endOf, indentOf, lineStart, removeItems, sourceOf, startOf, writeScalar } from "./yaml-source.ts";

export interface Entries {
  readonly [key: string]: string | Entries;
}

type Holder = Pick<Pair, "key" | "value">;

/** An empty value stands wherever the parser found the next thing, which may be lines further on. */
function lineAfter(text: string, { key, value }: Holder): number {
  const last = isMap(value) && !value.flow ? value.items.at(-1) : undefined;
  if (last) return lineAfter(text, last);
  return text.indexOf("\n", endOf(sourceOf(text, value) === "" ? key : value) - 1) + 1;
}

function asBlock(entries: Entries, indent: string): string[] {
  return Object.entries(entries).flatMap(([key, value]) =>
    typeof value === "string"
      ? [`${indent}${writeScalar(key)}: ${writeScalar(value)}`]
      : [`${indent}${writeScalar(key)}:`, ...asBlock(value, `${indent}  `)],
  );
}

function asFlow(entries: Entries): string {
  return Object.entries(entries)
    .map(
      ([key, value]) => `${writeScalar(key)}: ${typeof value === "string" ? writeScalar(value) : `{${asFlow(value)}}`}`,
    )
    .join(", ");
}

/** Adds entries to the map under a key, which may be empty. What is no map, such as an alias, is left alone. */
export function addEntries(text: string, holder: Holder, entries: Entries): Splice[] {
  const { key, value } = holder;
  const at = (start: number, added: string, end = start): Splice => ({ start, end, text: added });
  const lines = (indent: string): Splice =>
    at(
      lineAfter(text, holder),
      asBlock(entries, indent)
        .map((line) => line + newlineOf(text))
        .join(""),
    );
  if (isMap(value) && value.flow) {
    const last = value.items.at(-1);
    return [last ? at(endOf(last), `, ${asFlow(entries)}`) : at(startOf(value) + 1, asFlow(entries))];
  }
  if (isMap(value)) return [lines(indentOf(text, value.items[0]))];
  if (isNode(value) && !isScalar(value)) return [];
  const written = sourceOf(text, value);
  if (written === "") return [lines(`${indentOf(text, key)}  `)];
  return /^(~|null)$/.test(written) ? [at(startOf(value), `{${asFlow(entries)}}`, endOf(value))] : [];
}

export function removeEntry(text: string, map: unknown, entry: Pair): Splice[] {
  if (!isMap(map)) return [];
  if (map.flow) return removeItems(text, map, (item) => item === entry);
  return [{ start: lineStart(text, startOf(entry)), end: lineAfter(text, entry), text: "" }];
}

export function moveToEnd(text: string, map: unknown, entry: Pair): Splice[] {
  const last = isMap(map) ? map.items.at(-1) : undefined;
  const [removal] = removeEntry(text, map, entry);
  if (!isMap(map) || !last || last === entry || !removal) return [];
  const [end, moved] = map.flow
    ? [endOf(last), `, ${sourceOf(text, entry)}`]
    : [lineAfter(text, last), text.slice(removal.start, removal.end)];
  return [removal, { start: end, end, text: moved }];
}
