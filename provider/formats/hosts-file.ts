import { isIPv6 } from "node:net";
import { type AddressMap, isHostAddress, mapAddresses, parseAddress } from "./address.ts";
import { appendLines, editText, linesOf, newlineOf, oneWord, trimBlanks, withoutMark } from "./text.ts";

export interface HostsEntry {
  readonly address: string;
  readonly names: readonly string[];
}

/** The two lines around an installer's part of the file. */
export type Markers = readonly [begin: string, end: string];

export const HOSTS_FILE = "/etc/hosts";
export const HOSTNAME_FILE = "/etc/hostname";

function entryOf(line: string): HostsEntry | undefined {
  const [first = "", ...names] = withoutMark(line).replace(/#.*/s, "").trim().split(/\s+/);
  const address = parseAddress(first);
  return address ? { address, names: names.map((name) => name.toLowerCase()) } : undefined;
}

export function readHosts(content: string): HostsEntry[] {
  return linesOf(content).flatMap((line) => entryOf(line) ?? []);
}

export function addressIn(content: string, name: string): string | undefined {
  return readHosts(content).find(({ names }) => names.includes(name))?.address;
}

/**
 * Maps addresses, but sets the line of a known name to that name's address.
 * Cloud-init or the operator may have corrected such a line already, and mapping it would undo a swap.
 */
export function moveHosts(content: string, map: AddressMap, addressOfName: Readonly<Record<string, string>>): string {
  const known = new Map(Object.entries(addressOfName));
  return linesOf(content)
    .map((line) => {
      const entry = entryOf(line);
      const address = entry?.names.map((name) => known.get(name)).find(Boolean);
      // A dual-stack node's name has a line for each family.
      if (!entry || !address || !map[entry.address] || isIPv6(address) !== isIPv6(entry.address)) {
        return mapAddresses(line, map);
      }
      return address === entry.address ? line : mapAddresses(line, { [entry.address]: address });
    })
    .join("");
}

function written({ address, names }: HostsEntry, gap: string): string {
  return oneWord(address) + gap + names.map((name) => oneWord(name, "#")).join(" ");
}

/** Makes lines like this one, with the same spacing and comment. */
function linesLike(model: string): (entry: HostsEntry) => string {
  const [, indent = "", gap = " ", rest = ""] = /^(\s*)\S+(\s+)[^#\r\n]*[^#\s](.*)/s.exec(withoutMark(model)) ?? [];
  return (entry) => indent + written(entry, gap) + rest;
}

/** Puts lines after one of a file's, which may be its last and have no ending. */
function insertAfter(content: string, index: number, make: (model: string) => string[]): string {
  const lines = linesOf(content);
  const model = lines[index] ?? "";
  const newline = newlineOf(content);
  const added = make(trimBlanks(model)).map((line) => newline + line);
  return lines
    .with(
      index,
      model.replace(/(?=\r?\n$|$)/, () => added.join("")),
    )
    .join("");
}

/** Makes a name lead to another address. Other names on its line stay where they are. */
export function pointName(content: string, name: string, address: string): string {
  const lines = linesOf(content);
  const named = lines.filter((line) => entryOf(line)?.names.includes(name));
  // With a line for each family, the other family's stays.
  const own = named.find((line) => isIPv6(entryOf(line)?.address ?? "") === isIPv6(address)) ?? named[0];
  const index = lines.findIndex((line) => line === own);
  const entry = entryOf(lines[index] ?? "");
  if (!entry || entry.address === address) return content;
  const names = entry.names.filter((other) => other !== name);
  const rewrite = (next: HostsEntry): string =>
    lines
      .with(
        index,
        editText(lines[index] ?? "", (line) => linesLike(line)(next)),
      )
      .join("");
  if (names.length === 0) return rewrite({ address, names: [name] });
  return insertAfter(rewrite({ ...entry, names }), index, (model) => [linesLike(model)({ address, names: [name] })]);
}

/** The entries between an installer's two marker lines. */
export function readHostsBlock(content: string, [begin, end]: Markers): HostsEntry[] {
  return readHosts(content.split(begin)[1]?.split(end)[0] ?? "");
}

/** The entries, each with only those of its names that the text does not have. */
function missingFrom(text: string, entries: readonly HostsEntry[]): HostsEntry[] {
  const known = new Set(readHosts(text).flatMap(({ names }) => names));
  return entries
    .map(({ address, names }) => ({ address, names: names.filter((name) => !known.has(name)) }))
    .filter(({ names }) => names.length > 0);
}

/**
 * Adds entries to an installer's block, which is made if the file has none.
 * `comment` ends each new line, for an installer that knows its lines by that.
 */
export function addHostsBlock(
  content: string,
  [begin, end]: Markers,
  entries: readonly HostsEntry[],
  comment?: string,
): string {
  const line = (entry: HostsEntry): string => (comment ? `${written(entry, "    ")} ${comment}` : written(entry, "  "));
  const lines = linesOf(content);
  const first = lines.findIndex((one) => one.includes(begin));
  if (first < 0) return entries.length > 0 ? appendLines(content, [begin, ...entries.map(line), end]) : content;
  const closing = lines.findIndex((one, index) => index > first && one.includes(end));
  const last = (closing < 0 ? lines.length : closing) - 1;
  return insertAfter(content, last, () => missingFrom(lines.slice(first, last + 1).join(""), entries).map(line));
}

function dropHosts(content: string, drop: readonly HostsEntry[]): string {
  const byAddress = Map.groupBy(drop, ({ address }) => address);
  const isNeeded = (line: string): boolean => {
    const entry = entryOf(line);
    // A line that also carries another name, such as a registry's, is still needed.
    return !byAddress
      .get(entry?.address ?? "")
      ?.some(({ names }) => entry?.names.every((name) => names.some((one) => `${name}.`.startsWith(`${one}.`))));
  };
  return editText(content, (text) => linesOf(text).filter(isNeeded).join(""));
}

/**
 * Drops the lines of machines that left, and adds entries for names that the file does not have.
 * Where it lists one of `peers`, they go after that line and take its form, so they land in an installer's block.
 */
export function editHosts(
  content: string,
  add: readonly HostsEntry[],
  drop: readonly HostsEntry[],
  peers: readonly string[] = [],
): string {
  const kept = dropHosts(content, drop);
  const missing = missingFrom(kept, add);
  const peerNames = new Set(peers);
  const peerOn = (line: string): string | undefined => {
    const entry = entryOf(line);
    return entry && isHostAddress(entry.address) ? entry.names.find((name) => peerNames.has(name)) : undefined;
  };
  const index = linesOf(kept).findLastIndex(peerOn);
  if (index < 0)
    return appendLines(
      kept,
      missing.map((entry) => written(entry, " ")),
    );
  return insertAfter(kept, index, (model) => {
    const peer = peerOn(model) ?? "";
    const domains = (entryOf(model)?.names ?? [])
      .filter((name) => `${name}.`.startsWith(`${peer}.`))
      .map((name) => name.slice(peer.length));
    const like = linesLike(model);
    return missing.map(({ address, names }) =>
      like({ address, names: names.flatMap((name) => domains.map((domain) => name + domain)) }),
    );
  });
}
