import { editText, newlineOf } from "../text.ts";

/** Edits text in which every line has an ending, and keeps the file's byte-order mark and the way it ends. */
export function editWholeLines(content: string, edit: (text: string) => string): string {
  return editText(content, (text) =>
    text === "" || text.endsWith("\n") ? edit(text) : edit(text + newlineOf(text)).replace(/\r?\n$/, ""),
  );
}

export function splice(text: string, start: number, end: number, replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}
