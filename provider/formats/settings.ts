import { isMap, isNode, isScalar, parseDocument } from "yaml";
import { appendLines, editText, fromUtf8, toUtf8, withoutMark } from "./text.ts";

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

/** Sets one key and keeps every other byte. A key that is not there is appended. */
export function setSetting(content: string, name: string, value: string | readonly string[]): string {
  const assigned = `: ${toUtf8(JSON.stringify(value))}`;
  return editText(content, (text) => {
    const { contents } = parseDocument(text, AS_TEXT);
    const pair = isMap(contents)
      ? contents.items.findLast(({ key }) => isScalar(key) && key.value === name)
      : undefined;
    if (!pair || !isNode(pair.value)) return appendLines(text, [name + assigned]);
    const end = text.slice(0, pair.value.range[1]).trimEnd().length;
    return text.slice(0, pair.key.range[1]) + assigned + text.slice(end);
  });
}
