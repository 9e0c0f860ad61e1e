import { isMap, isNode, isScalar, parseDocument } from "yaml";
import { appendLines, editText, fromUtf8, splice, toUtf8, trimBlanks, withoutMark } from "./text.ts";
import { endOf, indentOf, sourceOf } from "./yaml-source.ts";

/** Every value is text, as it is for a program that turns its settings into flags. */
const AS_TEXT = { schema: "failsafe", uniqueKeys: false } as const;

export type Settings = Readonly<Record<string, string | readonly string[]>>;

/** A YAML file of flags by name, or nothing if it is not one. */
export function readSettings(content: string): Settings | undefined {
  const { contents, errors } = parseDocument(fromUtf8(withoutMark(content)), AS_TEXT);
  if (errors.length > 0 || /\0|\r(?!\n)/.test(content)) return undefined;
  if (!contents || (isScalar(contents) && !contents.value)) return {};
  return isMap(contents) ? (contents.toJSON() as Settings) : undefined;
}

function withNewKey(text: string, settings: unknown, assignment: string): string {
  if (isMap(settings) && settings.flow) {
    const at = (settings.range?.[0] ?? 0) + 1;
    return splice(text, at, at, assignment + (settings.items.length > 0 ? "," : ""));
  }
  const indent = isMap(settings) ? indentOf(text, settings.items[0]) : "";
  const end = /^\.\.\.(?!\S)/m.exec(text)?.index ?? text.length;
  return appendLines(text.slice(0, end), [indent + assignment]) + text.slice(end);
}

/** Sets one key and keeps every other byte. A key that is not there is added. */
export function setSetting(content: string, name: string, value: string | readonly string[]): string {
  const written = ` ${toUtf8(JSON.stringify(value))}`;
  return editText(content, (text) => {
    const { contents } = parseDocument(text, AS_TEXT);
    const pair = isMap(contents)
      ? contents.items.findLast(({ key }) => isScalar(key) && key.value === name)
      : undefined;
    if (!pair || !isNode(pair.value)) {
      const isPlain = /^\w[\w+-]*$/.test(name) && !(isMap(contents) && contents.flow);
      return withNewKey(text, contents, `${isPlain ? name : toUtf8(JSON.stringify(name))}:${written}`);
    }
    const start = text.indexOf(":", endOf(pair.key)) + 1;
    const end = sourceOf(text, pair.value) === "" ? start : trimBlanks(text.slice(0, endOf(pair.value))).length;
    return splice(text, start, end, written);
  });
}
