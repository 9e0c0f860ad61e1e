import { printable } from "./printable.ts";

/** One line that shows as it is written, in a paragraph, a heading, a list or a table. */
export function plain(text: string): string {
  return printable(text.replace(/\s+/g, " ").trim())
    .replace(/[\\`*_[\]<|&~#$]|^[-+=>]/g, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

export function bullets(items: readonly string[], indent = ""): string {
  return items.map((item) => `${indent}- ${plain(item)}`).join("\n");
}

export function grid(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = [heading, heading.map(() => "---"), ...rows.map((row) => row.map(plain))];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** The fence is longer than any run of backticks inside, so nothing there can close it. */
export function fenced(language: string, text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${printable(text)}\n${fence}`;
}

export function paragraphs(...parts: readonly (string | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** Nothing if it would be empty. */
export function section(title: string, ...parts: readonly (string | undefined)[]): string {
  return parts.some(Boolean) ? paragraphs(`## ${title}`, ...parts) : "";
}
