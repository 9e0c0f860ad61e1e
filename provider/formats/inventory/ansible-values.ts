import { fromUtf8, toUtf8 } from "../text.ts";

// Ansible reads a value as a Python literal if it is one. On a host's line it first takes off a shell's quotes.
const PYTHON_STRING = /^('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")[ \t]*(?:#.*)?$/s;
const OTHER_LITERAL = /^([-+]?(?:\d+\.?\d*|\.\d+)|True|False|None|\[.*\]|\{.*\})[ \t]*(?:#.*)?$/s;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };
const PLAIN = /^(?!(?:True|False|None)$)(?:[A-Za-z_/][\w./:@-]*|\d+(?:\.\d+){2,}|0|[1-9]\d*)$/;
const LIST_OR_DICTIONARY = /^(?:\[.*\]|\{.*\})$/;

export const SHELL_WORD = /(?:[^ \t\r\n'"\\#]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/;

export function readGroupValue(written: string): string {
  const inner = PYTHON_STRING.exec(written)?.[1]?.slice(1, -1);
  const quoted = inner?.replace(/\\(.)/g, (escape, character: string) => ESCAPES[character] ?? escape);
  return fromUtf8(quoted ?? OTHER_LITERAL.exec(written)?.[1] ?? written);
}

export function withoutShellQuotes(word: string): string {
  return word.replace(
    /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/g,
    (_, escaped?: string, single?: string, double?: string) =>
      escaped ?? single ?? double?.replace(/\\(["\\])/g, "$1") ?? "",
  );
}

/** Text stays text, so that 1.10 is not read as 1.1. Whole numbers, lists and dictionaries are written as given. */
export function writeGroupValue(value: string, quote = "'"): string {
  if (PLAIN.test(value) || LIST_OR_DICTIONARY.test(value)) return toUtf8(value);
  const escaped = value.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`);
  return toUtf8(quote + escaped.replaceAll("\n", "\\n").replaceAll("\r", "\\r") + quote);
}

export function writeHostValue(value: string): string {
  return PLAIN.test(value) ? value : `"${writeGroupValue(value).replace(/["\\]/g, "\\$&")}"`;
}

/** A new value in the quotes of the old one, where they do not change its meaning. */
export function inQuotesOf(old: string, written: string): string {
  const quote = /^["']/.exec(old)?.[0] ?? "";
  return PLAIN.test(written) ? quote + written + quote : written;
}

/** What follows the value of a group's variable. Only a literal can have a comment after it. */
export function commentAfter(written: string): string {
  const literal = (PYTHON_STRING.exec(written) ?? OTHER_LITERAL.exec(written))?.[1] ?? written;
  return written.slice(literal.length);
}
