import { structuredPatch } from "diff";
import { unique } from "../collections.ts";
import { fromUtf8 } from "../formats/text.ts";
import type { Draft } from "./drafts.ts";
import { fenced, paragraphs, plain } from "./markdown.ts";
import { maskFile } from "./mask.ts";

const CONTEXT_LINES = 2;

function unified(before: string, after: string): string[] {
  const { hunks } = structuredPatch("", "", before, after, "", "", { context: CONTEXT_LINES });
  return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldLines > 0 ? oldStart : oldStart - 1},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}

/** Both sides are masked whole and then compared, since a few lines do not show what is a secret. */
function textDiff({ path, before = "", after = "" }: Draft): string[] {
  const shown = (content: string): string => maskFile(path, fromUtf8(content).replaceAll("\r\n", "\n"));
  return unified(shown(before), shown(after));
}

function namesDiff({ before, after }: NonNullable<Draft["signed"]>): string[] {
  const mark = (name: string): string => (before.includes(name) ? (after.includes(name) ? " " : "-") : "+");
  const lines = unique([...before, ...after]).map((name) => mark(name) + name.replaceAll("\n", " "));
  return lines.some((line) => !line.startsWith(" ")) ? lines : [];
}

function describeFile(draft: Draft): string {
  const { path, before, after, source, signed, newKey } = draft;
  // A file that is copied as it is may be a secret from end to end, with nothing in it that says so.
  const isEdited = after !== undefined && after !== (source ? (source.content ?? "") : before);
  const isBinary = after?.includes("\0");
  const text = isEdited && !isBinary ? textDiff(draft) : [];
  const names = signed ? namesDiff(signed) : [];
  const notes = [
    after === undefined && "Set aside.",
    source && `Copied from ${source.label}${isEdited ? ", and changed" : ""}.`,
    newKey && "It gets a new key.",
    isEdited && text.length === 0 && "What changes in it is masked or binary.",
    signed && `Its certificate is signed again, for ${names.length > 0 ? "these" : "the same"} names.`,
  ];
  const diffs = [names, text].map((lines) => (lines.length > 0 ? fenced("diff", lines.join("\n")) : ""));
  return paragraphs(`**${plain(path)}** ${plain(notes.filter(Boolean).join(" "))}`.trim(), ...diffs);
}

/** Each host's files, with their secrets masked. */
export function describeFiles(drafts: readonly Draft[]): string {
  const hosts = [...Map.groupBy(drafts, ({ node }) => node)];
  return paragraphs(
    ...hosts.flatMap(([node, own]) => [`### ${plain(node ?? "The operator's machine")}`, ...own.map(describeFile)]),
  );
}
