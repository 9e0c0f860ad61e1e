import { type Document, isMap, isNode, isScalar, parseAllDocuments, Scalar, visit } from "yaml";
import { appendLines, editText, fromUtf8, splice, toUtf8, trimBlanks, withoutMark } from "./text.ts";
import { endOf, indentOf, sourceOf } from "./yaml-source.ts";

/** Every value is text, as it is for a program that turns its settings into flags. */
const AS_TEXT = { schema: "failsafe", uniqueKeys: false } as const;

/** The words that are no text in YAML 1.1, which RKE2 reads, and the text that it makes of each. */
const WORDS: readonly (readonly [RegExp, string])[] = [
  [/^([Yy]|[Yy]es|YES|[Tt]rue|TRUE|[Oo]n|ON)$/, "true"],
  [/^([Nn]|[Nn]o|NO|[Ff]alse|FALSE|[Oo]ff|OFF)$/, "false"],
  [/^(~|[Nn]ull|NULL|)$/, ""],
];

export type Settings = Readonly<Record<string, string | readonly string[]>>;

function valuesOf(document: Document): Record<string, unknown> | undefined {
  visit(document, {
    Scalar(key, node) {
      if (key === "key" || node.type !== Scalar.PLAIN || node.tag) return;
      node.value = WORDS.find(([word]) => word.test(node.source ?? ""))?.[1] ?? node.value;
    },
  });
  try {
    return document.toJS() as Record<string, unknown>;
  } catch {
    // An alias without an anchor shows only now.
    return undefined;
  }
}

/** The first document of a YAML file of flags by name, or nothing if it is not one. */
export function readSettings(content: string): Settings | undefined {
  const [document] = parseAllDocuments(fromUtf8(withoutMark(content)), AS_TEXT);
  if (document?.errors.length || /\0|\r(?!\n)/.test(content)) return undefined;
  if (!document?.contents || (isScalar(document.contents) && !document.contents.value)) return {};
  const values = isMap(document.contents) ? valuesOf(document) : undefined;
  const asText = (value: unknown): string =>
    typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? "");
  return (
    values &&
    Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name, Array.isArray(value) ? value.map(asText) : asText(value)]),
    )
  );
}

/** `next` is where a second document begins. */
function withNewKey(text: string, settings: unknown, assignment: string, next = text.length): string {
  if (isMap(settings) && settings.flow) {
    const at = (settings.range?.[0] ?? 0) + 1;
    return splice(text, at, at, assignment + (settings.items.length > 0 ? "," : ""));
  }
  const indent = isMap(settings) ? indentOf(text, settings.items[0]) : "";
  const end = Math.min(/^\.\.\.(?!\S)/m.exec(text)?.index ?? next, next);
  return appendLines(text.slice(0, end), [indent + assignment]) + text.slice(end);
}

/** Sets one key and keeps every other byte. A key that is not there is added. */
export function setSetting(content: string, name: string, value: string | readonly string[]): string {
  const written = ` ${toUtf8(JSON.stringify(value))}`;
  return editText(content, (text) => {
    const [first, second] = parseAllDocuments(text, AS_TEXT);
    const contents = first?.contents;
    const pair = isMap(contents)
      ? contents.items.findLast(({ key }) => isScalar(key) && key.value === name)
      : undefined;
    if (!pair || !isNode(pair.value)) {
      const isPlain = /^\w[\w+-]*$/.test(name) && !(isMap(contents) && contents.flow);
      return withNewKey(
        text,
        contents,
        `${isPlain ? name : toUtf8(JSON.stringify(name))}:${written}`,
        second?.range[0],
      );
    }
    const start = text.indexOf(":", endOf(pair.key)) + 1;
    const end = sourceOf(text, pair.value) === "" ? start : trimBlanks(text.slice(0, endOf(pair.value))).length;
    return splice(text, start, end, written);
  });
}
