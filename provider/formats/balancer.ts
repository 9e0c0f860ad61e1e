import { isIPv6 } from "node:net";
import { addressesIn, type AddressMap, mapAddresses } from "./address.ts";
import { type Backend, isNamed, scanBackends, type Span, withoutComments } from "./backends.ts";
import { editWholeLines, linesOf, newlineOf, oneWord, quotable, trimBlanks } from "./text.ts";

export interface Machine {
  readonly name: string;
  readonly address: string;
  /** The names that lead to it, on the host that has the list. */
  readonly aliases?: readonly string[];
}

/** How a list of machines changes. `keep` tells the lists that are ours from lists of other machines. */
export interface ListChange {
  readonly keep: readonly string[];
  readonly add: readonly Machine[];
  readonly drop: readonly string[];
  /** The names of those who left. A newcomer at the same address takes over such a line. */
  readonly former?: readonly string[];
}

type Replacement = Span & { readonly text: string };

// What says something about one server, and not about its list. haproxy wants each id only once.
const PERSONAL = /[ \t](?:disabled|backup|down|drain|id[ \t]+\d+|weight[ \t]+0)(?!\S)/g;
const RESTING = /\s(?:disabled|backup|down|drain|weight[ \t]+0)(?!\S)/;
const NAMING = /([ \t](?:cookie|verifyhost|check-sni|sni|track|addr)[ \t]+(?:str\(|[^\s/]*\/)?)([\w.-]+)/g;

/** Each server with the first port that it gets traffic at, or 0 if that is not known. */
export function readBackends(content: string): { host: string; port: number }[] {
  return scanBackends(content).map(({ host, ports: [port = 0] }) => ({ host, port }));
}

export function balancesPort(content: string, port: number): boolean {
  return scanBackends(content).some(({ ports }) => ports.has(port));
}

function textAt(text: string, span: Span | undefined): string {
  return span ? text.slice(span.start, span.end) : "";
}

/** A part of a text with replacements, which must not overlap. */
function replaced(text: string, { start, end }: Span, replacements: readonly Replacement[]): string {
  const sorted = replacements.toSorted((left, right) => left.start - right.start || left.end - right.end);
  const pieces = sorted.map((one, index) => text.slice(sorted[index - 1]?.end ?? start, one.start) + one.text);
  return pieces.join("") + text.slice(sorted.at(-1)?.end ?? start, end);
}

/** By name where the model is, and a name in the same domain is known to lead to the newcomer. */
function hostLike(text: string, model: Backend, { address, aliases = [] }: Machine): string {
  const domainOf = (name: string): string => name.replace(/^[^.]*/, "");
  const alias = isNamed(model) && aliases.find((name) => domainOf(name) === domainOf(model.host));
  const isBare = model.dialect === "keepalived" || (isIPv6(model.host) && text[model.hostAt.start] !== "[");
  return alias ? quotable(alias) : isIPv6(address) && !isBare ? `[${address}]` : oneWord(address);
}

/** A copy of another server's statement, so that it has the owner's options. */
function serverLike(text: string, model: Backend, machine: Machine): string {
  const [host, label] = [hostLike(text, model, machine), textAt(text, model.label)];
  const renamed = new Map([[model.host, host]]);
  if (model.label) renamed.set(label, quotable(machine.name));
  const options = mapAddresses(textAt(text, model.options), { [model.host]: machine.address })
    .replace(PERSONAL, (option) => (model.dialect === "keepalived" ? option.replace(/0$/, "1") : ""))
    .replace(NAMING, (_, lead: string, value: string) => {
      // Two servers with one cookie would share their clients.
      const fallback = lead.includes("cookie") ? quotable(machine.name) : value;
      return lead + (renamed.get(value) ?? fallback);
    });
  return replaced(text, model, [
    ...(model.label ? [{ ...model.label, text: quotable(machine.name) }] : []),
    { ...model.hostAt, text: host },
    { ...model.options, text: options },
  ]);
}

function editServers(text: string, list: readonly Backend[], { keep, add, drop, former }: ListChange): Replacement[] {
  const ours = list.filter(({ host }) => keep.includes(host) || drop.includes(host));
  const isResting = ({ options }: Backend): boolean => RESTING.test(textAt(text, options));
  const [last, model] = [ours.at(-1), ours.findLast((one) => !isResting(one)) ?? ours.at(-1)];
  const isAt = ({ address, aliases = [] }: Machine, { host }: Backend): boolean =>
    host === address || aliases.includes(host);
  const handedOver = list.flatMap((one): Replacement[] => {
    const heir = add.find((machine) => isAt(machine, one));
    const isFormer = former?.includes(textAt(text, one.label)) && !drop.includes(one.host);
    return heir && one.label && isFormer ? [{ ...one.label, text: quotable(heir.name) }] : [];
  });
  if (!last || !model) return handedOver;
  const staying = list.filter(({ host }) => !drop.includes(host));
  const copies = add
    .filter((machine) => !staying.some((one) => isAt(machine, one)))
    .map((one) => serverLike(text, model, one));
  const [first] = staying;
  // nginx rejects a list that is empty, or that has only backups.
  if (!first && copies.length === 0) return [];
  const backup = /[ \t]backup(?!\S)/;
  const isLeftAlone =
    first?.dialect === "nginx" &&
    copies.length === 0 &&
    staying.length < list.length &&
    staying.every(({ options }) => backup.test(textAt(text, options)));
  return [
    ...handedOver,
    ...(isLeftAlone ? [{ ...first.options, text: textAt(text, first.options).replace(backup, "") }] : []),
    ...ours.filter(({ host }) => drop.includes(host)).map(({ start, end }) => ({ start, end, text: "" })),
    { start: last.end, end: last.end, text: copies.join("") },
  ];
}

/** Makes every list that balances over the API servers follow a change of masters. */
export function editBackends(content: string, port: number, change: ListChange): string {
  if (change.add.length + change.drop.length === 0) return content;
  return editWholeLines(content, (text) => {
    const servers = scanBackends(text).filter(({ ports }) => ports.has(port));
    const lists = [...Map.groupBy(servers, ({ list }) => list).values()];
    return replaced(
      text,
      { start: 0, end: text.length },
      lists.flatMap((list) => editServers(text, list, change)),
    );
  });
}

const DRAINED = "#kubemend-drained#";
const ADDED = " #kubemend-added#";
const LISTENER = /^\s*(bind\s|listen\s.*;)/;

/** A balancer in the middle of a live move. */
export interface Interim {
  readonly port: number;
  /** The API server that gets no new connections. */
  readonly drained?: string;
  /** The addresses of the servers that it lists by name. */
  readonly names?: Readonly<Record<string, string>>;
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

export function withInterim(content: string, { port, drained, names, servers, listeners }: Interim): string {
  const text = withoutInterim(content);
  const newline = newlineOf(text);
  const edits = scanBackends(text).flatMap((backend): Replacement[] => {
    const { start, end, host, ports } = backend;
    const own = text.slice(start, end);
    if (!ports.has(port)) return [];
    // A comment would take the rest of a shared line with it.
    const hasOwnLines = (start === 0 || text[start - 1] === "\n") && (own.endsWith("\n") || end === text.length);
    const isDrained = hasOwnLines && (names?.[host] ?? host) === drained;
    return [
      {
        start,
        end,
        text: isDrained
          ? linesOf(own)
              .map((line) => DRAINED + line)
              .join("")
          : mapAddresses(own, servers),
      },
    ];
  });
  const withTwin = (line: string): string => {
    const twin = LISTENER.test(line) ? mapAddresses(line, listeners) : line;
    return twin === line ? line : trimBlanks(twin) + ADDED + newline + line;
  };
  return linesOf(replaced(text, { start: 0, end: text.length }, edits))
    .map(withTwin)
    .join("");
}

/** The addresses that keepalived moves between hosts. */
export function readVirtualAddresses(content: string): string[] {
  const blocks = content.replace(/[#!].*/g, "").match(/(?<=virtual_ipaddress(?:_excluded)?\s*\{)[^}]*/g) ?? [];
  return blocks.flatMap((block) => addressesIn(block.replace(/\b(brd|peer)\s+\S+/g, "")));
}

/** Adds and drops lines of a list of peers. A new line is a copy of the list's last. */
function editPeers(block: string, { keep, add, drop }: ListChange): string {
  const lines = linesOf(block);
  const listed = lines.map((line) => addressesIn(line.replace(/[#!].*/, ""))[0] ?? "");
  const last = listed.findLastIndex((address) => keep.includes(address) || drop.includes(address));
  const [model, modelAddress] = [lines[last], listed[last]];
  if (!model || !modelAddress) return block;
  const copies = add
    .filter(({ address }) => !listed.includes(address))
    .map(({ address }) => mapAddresses(model, { [modelAddress]: address }));
  const edited = lines.flatMap((line, index) => [
    ...(drop.includes(listed[index] ?? "") ? [] : [line]),
    ...(index === last ? copies : []),
  ]);
  return edited
    .map((line, index) => (line.endsWith("\n") || index === edited.length - 1 ? line : line + newlineOf(block)))
    .join("");
}

export function editVrrpPeers(content: string, change: ListChange): string {
  const blocks = withoutComments(content).matchAll(/(\bunicast_peer\s*\{)([^}]*)/g);
  const edits = [...blocks].map(({ 1: heading = "", 2: body = "", index }): Replacement => {
    const span = { start: index + heading.length, end: index + heading.length + body.length };
    const block = textAt(content, span);
    if (block.includes("\n")) return { ...span, text: editPeers(block, change) };
    const onePerLine = `${block.trim().replace(/\s+/g, "\n")}\n`;
    const edited = editPeers(onePerLine, change);
    return { ...span, text: edited === onePerLine ? block : ` ${edited.replaceAll("\n", " ")}` };
  });
  return replaced(content, { start: 0, end: content.length }, edits);
}

/** keepalived settings for a newcomer, which must not claim the address from a working holder. */
export function asVrrpBackup(content: string, device: string): string {
  return content
    .replace(/(\bstate\s+)MASTER/g, "$1BACKUP")
    .replace(/^([ \t]*interface\s+)\S+/gm, (_, lead: string) => lead + quotable(device));
}
