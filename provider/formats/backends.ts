// The lists of servers in the settings of haproxy, nginx and keepalived, read in one pass.
import { unique } from "../collections.ts";
import { parseAddress } from "./address.ts";
import { trimBlanks, withoutMark } from "./text.ts";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** One server of a list. Its span is its lines, or only its statement where it shares a line. */
export interface Backend extends Span {
  readonly dialect: "haproxy" | "nginx" | "keepalived";
  /** Counts the file's sections. */
  readonly list: number;
  /** haproxy's own name for it. */
  readonly label?: Span;
  /** An address in canonical spelling, or a name in lower case. */
  readonly host: string;
  readonly hostAt: Span;
  readonly options: Span;
  /** The ports that it gets traffic at. None if the file does not tell. */
  readonly ports: ReadonlySet<number>;
}

interface Section {
  readonly keyword: string;
  readonly name: string;
  /** The ports that it listens at. */
  readonly ports: Set<number>;
  checkPort?: number;
}

/** A backend whose port may depend on what comes later in the file. */
type Draft = Omit<Backend, "ports"> & { readonly port?: number; readonly checkPort?: number };

const SECTIONS = /^(global|defaults|frontend|backend|listen|peers|resolvers|ring|upstream|virtual_server)$/;

/** Comments become blanks, so that positions stay. */
export function withoutComments(content: string): string {
  const marks = /\b(real_server|unicast_peer)\b/.test(content) ? "#!" : "#";
  const blank = (text: string): string => (/^["']/.test(text) ? text : " ".repeat(text.length));
  const text = withoutMark(content).replace(new RegExp(`"[^"\\n]*"|'[^'\\n]*'|[${marks}].*`, "g"), blank);
  return text.padStart(content.length);
}

/** Where a run of these characters ends. */
function skip(text: string, from: number, run: RegExp): number {
  run.lastIndex = from;
  return run.test(text) ? run.lastIndex : from;
}

function wordsIn(text: string, start: number, end: number): (Span & { text: string })[] {
  const words = [...text.slice(start, end).matchAll(/\S+/g)];
  return words.map(({ 0: word, index }) => ({ text: word, start: start + index, end: start + index + word.length }));
}

function spanOf(text: string, start: number, end: number): Span {
  let before = start;
  while (text[before - 1] === " " || text[before - 1] === "\t") before--;
  const after = skip(text, end, /[ \t\r]*(?:\n|$)/y);
  const isAlone = (before === 0 || text[before - 1] === "\n") && (after > end || end === text.length);
  return { start: before, end: isAlone ? after : end };
}

/** The end of the block that follows, if one does. */
function blockEnd(text: string, from: number): number {
  let at = skip(text, from, /\s*\{/y);
  for (let depth = Number(at > from); depth > 0 && at < text.length; at++)
    depth += Number(text[at] === "{") - Number(text[at] === "}");
  return at;
}

/** Reads `HOST:PORT` with its quotes, family and brackets. haproxy takes the last colon for the port's. */
function targetOf({ text, start }: Span & { text: string }): Pick<Draft, "host" | "hostAt" | "port"> | undefined {
  const lead = /^["']?(?:(?:ipv|tcp)[46]?@)?/.exec(text)?.[0].length ?? 0;
  const target = text.slice(lead).replace(/["']$/, "");
  if (/^unix[:@]|^\/|@/.test(target)) return undefined;
  const colon = target.endsWith("]") ? -1 : target.lastIndexOf(":");
  const [written, port] = colon < 0 ? [target, ""] : [target.slice(0, colon), target.slice(colon + 1)];
  const host = written.replace(/^\[|\]$/g, "");
  return {
    host: parseAddress(host) ?? host.toLowerCase(),
    hostAt: { start: start + lead, end: start + lead + written.length },
    // An offset from the frontend's port, or a variable, is not known here.
    port: port === "" ? undefined : /^\d+$/.test(port) ? Number(port) : 0,
  };
}

function checkPortIn(statement: string): number | undefined {
  return Number(/\b(?:connect_)?port[ \t]+(\d+)/.exec(statement)?.[1]) || undefined;
}

/** `start` and `end` are those of a `server` statement's first line. */
function serverAt(text: string, start: number, end: number, section: Section): Omit<Draft, "list"> | undefined {
  const isNginx = section.keyword === "upstream" || text[end] === ";";
  const last = isNginx ? skip(text, end, /[^;{}]*/y) : start + trimBlanks(text.slice(start, end)).length;
  const [, ...words] = wordsIn(text, start, last);
  const word = words[isNginx ? 0 : 1];
  const target = word && targetOf(word);
  if (!target) return undefined;
  const options = { start: word.end, end: last };
  return isNginx
    ? { dialect: "nginx", ...spanOf(text, start, last + 1), ...target, options, port: target.port ?? 80 }
    : {
        dialect: "haproxy",
        ...spanOf(text, start, last),
        ...target,
        options,
        label: words[0],
        checkPort: checkPortIn(text.slice(word.end, last)),
      };
}

function realServerAt(text: string, start: number, end: number): Omit<Draft, "list"> | undefined {
  const [, address, port] = wordsIn(text, start, end);
  if (!address) return undefined;
  const last = blockEnd(text, (port ?? address).end);
  return {
    dialect: "keepalived",
    ...spanOf(text, start, last),
    host: parseAddress(address.text) ?? address.text.toLowerCase(),
    hostAt: address,
    options: { start: (port ?? address).end, end: last },
    port: Number(port?.text) || undefined,
    checkPort: checkPortIn(text.slice(start, last)),
  };
}

/** The ports in a list such as `:80,10.0.0.1:443`. */
function boundPorts(addresses: string): number[] {
  return addresses.split(",").flatMap((address) => Number(/:(\d+)["']?$/.exec(address)?.[1]) || []);
}

export function scanBackends(content: string): Backend[] {
  if (!content.includes("server")) return [];
  const text = withoutComments(content);
  let section: Section = { keyword: "", name: "", ports: new Set() };
  const sections = [section];
  const frontendsOf = new Map<string, Set<Section>>();
  const drafts: Draft[] = [];
  const statements = /([^\s;{}]+)[^\n;{}]*/g;
  for (let match = statements.exec(text); match; match = statements.exec(text)) {
    const [{ 0: statement, 1: keyword = "", index }, end] = [match, statements.lastIndex];
    const argument = (position: number): string => wordsIn(text, index, end)[position]?.text ?? "";
    if (keyword === "server" || keyword === "real_server") {
      const draft = keyword === "server" ? serverAt(text, index, end, section) : realServerAt(text, index, end);
      if (draft) drafts.push({ ...draft, list: sections.length - 1 });
      statements.lastIndex = Math.max(end, draft?.options.end ?? 0);
    } else if (SECTIONS.test(keyword)) {
      // Old haproxy, and keepalived, have the port in the heading.
      const ports = new Set(boundPorts(`:${argument(2)}`));
      sections.push((section = { keyword, name: argument(1), ports }));
    } else if (keyword === "bind") {
      for (const port of boundPorts(argument(1))) section.ports.add(port);
    } else if (keyword === "default_backend" || keyword === "use_backend") {
      frontendsOf.set(argument(1), (frontendsOf.get(argument(1)) ?? new Set<Section>()).add(section));
    } else if (keyword === "default-server") {
      section.checkPort = checkPortIn(statement) ?? section.checkPort;
    }
  }
  // A server without a port is dialled at the one that the client dialled.
  const dialled = sections.map(({ name, ports, keyword }) => {
    const frontends = keyword === "backend" ? [...(frontendsOf.get(name) ?? [])] : [];
    return new Set([...ports, ...frontends.flatMap((frontend) => [...frontend.ports])]);
  });
  return drafts.map(({ port, checkPort, ...draft }) => {
    const [inherited, checked] = [dialled[draft.list], checkPort ?? sections[draft.list]?.checkPort];
    if (port === undefined && inherited?.size) return { ...draft, ports: inherited };
    const known = port || checked;
    return { ...draft, ports: new Set(known ? [known] : []) };
  });
}

/** The names that a balancer looks up when it starts: its servers', and those with a port or in a URL. */
export function namesDialled(content: string): string[] {
  const words = withoutComments(content).matchAll(/(\/\/)?([\w.-]+)(:\d)?/g);
  const others = [...words].flatMap(([, scheme, host = "", port]) => ((scheme ?? port) ? host.toLowerCase() : []));
  return unique([...scanBackends(content).map(({ host }) => host), ...others]).filter((host) => isNamed({ host }));
}

export function isNamed({ host }: Pick<Backend, "host">): boolean {
  return parseAddress(host) === undefined;
}
