import { addressesIn, type AddressMap, mapAddresses, splitHostPort } from "./address.ts";
import { linesOf, newlineOf, quotable, trimBlanks } from "./text.ts";

export interface Machine {
  readonly name: string;
  readonly address: string;
}

/** How a list of machines changes. `keep` tells the lists that are ours from lists of other machines. */
export interface RosterChange {
  readonly keep: readonly string[];
  readonly add: readonly Machine[];
  readonly drop: readonly string[];
  /** The names of those who left. A newcomer at the same address takes over such a line. */
  readonly former?: readonly string[];
}

// haproxy: `server NAME ADDRESS:PORT …`; nginx: `server ADDRESS:PORT …;`
const SERVER = /^(\s*server\s+)(?:(\S+)\s+)?((?:[\d.]+|\[?[\da-fA-F:]+\]?):\d+)(?=[\s;]|$)/;
const SECTION = /^(?=[ \t]*(?:backend|listen|upstream)\s)/m;

// nginx allows several statements on a line. For the time of an edit, each gets its own.
const SHARED_LINE = /(?<=[{;])(?=[ \t]*(?:server\s|\}))(?<!#.*)/g;
const BREAK = "\0\n";

function backendOf(line: string): { host: string; port: number } | undefined {
  const target = SERVER.exec(line)?.[3];
  return target ? splitHostPort(target.replace(/^([^[]*:.*)(?=:\d+$)/, "[$1]")) : undefined;
}

export function readBackends(content: string): { host: string; port: number }[] {
  return linesOf(content).flatMap((line) => backendOf(line) ?? []);
}

/** Adds and drops lines of one list. A new line is a copy of the list's last, so it has the owner's options. */
function editList(
  text: string,
  addressOf: (line: string) => string | undefined,
  { keep, add, drop }: RosterChange,
  rename: (line: string, name: string) => string,
): string {
  const lines = linesOf(text);
  const listed = lines.map(addressOf);
  const last = listed.findLastIndex((address) => address && [...keep, ...drop].includes(address));
  const [model, modelAddress] = [lines[last], listed[last]];
  if (!model || !modelAddress) return text;
  const copies = add
    .filter(({ address }) => !listed.includes(address))
    .map(({ name, address }) => rename(mapAddresses(model, { [modelAddress]: address }), name));
  return lines
    .flatMap((line, index) => [
      ...(drop.includes(listed[index] ?? "") ? [] : [line]),
      ...(index === last ? copies : []),
    ])
    .reduce((joined, line) => joined + (joined === "" || joined.endsWith("\n") ? "" : newlineOf(text)) + line, "");
}

/** Makes every haproxy or nginx section that balances over the API servers follow a change of masters. */
export function editBackends(content: string, port: number, change: RosterChange): string {
  const addressOf = (line: string): string | undefined => {
    const backend = backendOf(line);
    return backend?.port === port ? backend.host : undefined;
  };
  const rename = (line: string, name: string): string =>
    SERVER.exec(line)?.[2] ? line.replace(/(?<=^\s*server\s+)\S+/, () => quotable(name)) : line;
  const handOver = (line: string): string => {
    const heir = change.add.find(({ address }) => address === addressOf(line));
    return heir && change.former?.includes(SERVER.exec(line)?.[2] ?? "") ? rename(line, heir.name) : line;
  };
  return linesOf(content.replace(SHARED_LINE, BREAK))
    .map(handOver)
    .join("")
    .split(SECTION)
    .map((section) => editList(section, addressOf, change, rename))
    .join("")
    .replaceAll(BREAK, "");
}

const DRAINED = "#kubemend-drained#";
const ADDED = " #kubemend-added#";
const LISTENER = /^\s*(bind\s|listen\s.*;)/;

/** A balancer in the middle of a live move. */
export interface Interim {
  readonly port: number;
  /** The API server that gets no new connections. */
  readonly drained?: string;
  /** The API servers that have moved already. */
  readonly servers: AddressMap;
  /** Where it listens at one of these old addresses, it listens at the new one too. */
  readonly listeners: AddressMap;
}

export function isInterim(content: string): boolean {
  return content.includes(DRAINED) || content.includes(ADDED);
}

/** Takes out what `withInterim` marked. */
export function withoutInterim(content: string): string {
  return linesOf(content.replaceAll(DRAINED, ""))
    .filter((line) => !line.includes(ADDED))
    .join("");
}

export function withInterim(content: string, { port, drained, servers, listeners }: Interim): string {
  const edit = (line: string): string => {
    const backend = backendOf(line);
    if (backend?.port === port) return backend.host === drained ? DRAINED + line : mapAddresses(line, servers);
    const twin = LISTENER.test(line) ? mapAddresses(line, listeners) : line;
    return twin === line ? line : trimBlanks(twin) + ADDED + newlineOf(content) + line;
  };
  return linesOf(withoutInterim(content)).map(edit).join("");
}

/** The addresses that keepalived moves between hosts. */
export function readVirtualAddresses(content: string): string[] {
  const blocks = content.replace(/[#!].*/g, "").match(/(?<=virtual_ipaddress(?:_excluded)?\s*\{)[^}]*/g) ?? [];
  return blocks.flatMap((block) => addressesIn(block.replace(/\b(brd|peer)\s+\S+/g, "")));
}

const UNICAST_PEERS = /(?<=unicast_peer(?<![#!].*)\s*\{)[^}]*/g;

export function editVrrpPeers(content: string, change: RosterChange): string {
  return content.replace(UNICAST_PEERS, (block) => {
    const addressOf = (line: string): string | undefined => addressesIn(line.replace(/[#!].*/, ""))[0];
    const edit = (lines: string): string => editList(lines, addressOf, change, (line) => line);
    if (block.includes("\n")) return edit(block);
    const onePerLine = `${block.trim().replace(/\s+/g, "\n")}\n`;
    const edited = edit(onePerLine);
    return edited === onePerLine ? block : ` ${edited.replaceAll("\n", " ")}`;
  });
}

/** keepalived settings for a newcomer, which must not claim the address from a working holder. */
export function asVrrpBackup(content: string, device: string): string {
  return content
    .replace(/(?<=\bstate\s+)MASTER/g, "BACKUP")
    .replace(/(?<=^\s*interface\s+)\S+/gm, () => quotable(device));
}
