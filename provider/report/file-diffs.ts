import { diffArrays } from "diff";
import { unique } from "../collections.ts";
import { addressesIn, mapAddresses } from "../formats/address.ts";
import type { PreviewedFile } from "../operations/file-preview.ts";
import { bullets, fenced, paragraphs, plain } from "./markdown.ts";

/** All that a report may know of a line. Anything else in a file could be a secret. */
interface Line {
  readonly number: number;
  readonly addresses: readonly string[];
  /** The text without its addresses. It is compared, and never shown. */
  readonly rest: string;
}

function linesIn(content: string): Line[] {
  return (content.match(/[^\n]*\n|[^\n]+/g) ?? []).map((text, index) => {
    const addresses = addressesIn(text);
    const rest = mapAddresses(text, Object.fromEntries(addresses.map((address) => [address, "\0"])));
    return { number: index + 1, addresses, rest: rest.replace(/\r?\n$/, "") };
  });
}

function compare(before: Line, after: Line): string[] {
  const [old, next] = [before.addresses, after.addresses];
  const changes =
    old.length === next.length
      ? old.flatMap((address, index) => (address === next[index] ? [] : `${address} => ${next[index]}`))
      : [
          ...old.filter((address) => !next.includes(address)).map((address) => `drop ${address}`),
          ...next.filter((address) => !old.includes(address)).map((address) => `add ${address}`),
        ];
  if (changes.length === 0 && before.rest === after.rest) return [];
  return [`line ${before.number}: ${unique(changes).join(", ") || "changed"}`];
}

const whole = ({ number, addresses }: Line, place: string, what: string): string =>
  `${place} ${number}: ${what}${addresses.length > 0 ? `, with ${unique(addresses).join(", ")}` : ""}`;

/** Which lines change, and which addresses in them. */
function changedLines(before: string, after: string): string[] {
  const [old, next] = [linesIn(before), linesIn(after)];
  const parts = diffArrays(
    old.map(({ rest }) => rest),
    next.map(({ rest }) => rest),
  );
  let [from, to] = [0, 0];
  return parts.flatMap(({ added, removed, count }, index) => {
    if (added && parts[index - 1]?.removed) return [];
    const gained = removed ? (parts[index + 1]?.added ? (parts[index + 1]?.count ?? 0) : 0) : count;
    const [left, right] = [old.slice(from, (from += added ? 0 : count)), next.slice(to, (to += gained))];
    if (left.length === right.length) return left.flatMap((line, at) => compare(line, right[at] ?? line));
    return [
      ...left.map((line) => whole(line, "line", "removed")),
      ...right.map((line) => whole(line, "new line", "added")),
    ];
  });
}

function namesDiff({ before, after }: NonNullable<PreviewedFile["signed"]>): string[] {
  const only = (names: readonly string[], others: readonly string[], mark: string): string[] =>
    unique(names.filter((name) => !others.includes(name))).map((name) => mark + name.replaceAll("\n", " "));
  return [...only(before, after, "-"), ...only(after, before, "+")];
}

function describeFile(draft: PreviewedFile): string {
  const { path, before, after, source, signed, newKey } = draft;
  const original = (source ? source.content : before) ?? "";
  const lines = after === undefined || after.includes("\0") ? [] : changedLines(original, after);
  const names = signed ? namesDiff(signed) : [];
  const notes = [
    after === undefined && "Set aside.",
    source && `Copied from ${source.label}${lines.length > 0 ? ", and changed" : ""}.`,
    newKey && "It gets a new key.",
    signed && `Its certificate is signed again, ${names.length > 0 ? "with these changes" : "for the same names"}.`,
  ];
  return paragraphs(
    `**${plain(path)}** ${plain(notes.filter(Boolean).join(" "))}`.trim(),
    names.length > 0 ? fenced("diff", names.join("\n")) : "",
    bullets(lines),
  );
}

/** Each host's files, by line numbers and addresses alone. */
export function describeFiles(drafts: readonly PreviewedFile[]): string {
  const hosts = [...Map.groupBy(drafts, ({ node }) => node)];
  return paragraphs(
    ...hosts.flatMap(([node, own]) => [`### ${plain(node ?? "The operator's machine")}`, ...own.map(describeFile)]),
  );
}
