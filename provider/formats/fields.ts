// Tells which flag, variable or key an address belongs to, in manifests, units, scripts and keepalived's settings alike.
import { type AddressMap, mapAddresses } from "./address.ts";
import { editText, quotable, withoutMark } from "./text.ts";

/** A name as it is written, and the text from there up to the next name. Comments belong to no field. */
export interface Field {
  readonly name: string;
  readonly text: string;
}

const NAME_OR_COMMENT = new RegExp(
  [
    String.raw`(?<!\S)(#.*)`,
    // A container's variable has its name and its value under two keys.
    String.raw`\bname"?: ["']?(\w+)["']?,?\s+"?value"?:`,
    String.raw`(?<![\w.-])(--[A-Za-z][\w.-]*)`,
    String.raw`(?<=^|\s|\s["']|Environment=["']?)([A-Za-z_]\w*)=`,
    String.raw`(?<=^|[\s{,"'])([A-Za-z][\w./-]*)["']?:(?=[\s"'[{])`,
    String.raw`(?:^|\{)[ \t]*([a-z_]+)(?=[ \t{])`,
  ].join("|"),
  "gm",
);

export const NO_PROXY = /^no_proxy$/i;

/** The whole text, in pieces. */
export function fieldsOf(content: string): Field[] {
  const text = withoutMark(content);
  const starts = [{ index: 0, name: "" }];
  let current = "";
  for (const match of text.matchAll(NAME_OR_COMMENT)) {
    const [, comment, ...names] = match;
    current = names.find(Boolean) ?? current;
    // A list goes on after a comment.
    if (comment) starts.push({ index: match.index, name: "" });
    starts.push({ index: match.index + (comment?.length ?? 0), name: current });
  }
  return starts.map(({ index, name }, position) => ({ name, text: text.slice(index, starts[position + 1]?.index) }));
}

function editFields(content: string, isMeant: (name: string) => boolean, edit: (text: string) => string): string {
  return editText(content, (all) =>
    fieldsOf(all)
      .map(({ name, text }) => (isMeant(name) ? edit(text) : text))
      .join(""),
  );
}

/** Maps the addresses in these fields, and nowhere else. */
export function mapFields(content: string, names: readonly string[], map: AddressMap): string {
  return editFields(
    content,
    (name) => names.includes(name),
    (text) => mapAddresses(text, map),
  );
}

/** Adds an address to each list of exceptions from a proxy that has `beside`. */
export function addToNoProxy(content: string, beside: string, address: string): string {
  const word = quotable(address);
  return editFields(
    content,
    (name) => NO_PROXY.test(name),
    (text) => {
      const pieces = text.split(/([\s,="'])/);
      return pieces.includes(word) ? text : pieces.map((one) => (one === beside ? `${one},${word}` : one)).join("");
    },
  );
}
