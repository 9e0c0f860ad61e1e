import { isIPv4, isIPv6 } from "node:net";
import { mentionsIn } from "./address-mentions.ts";
import { type Splice, spliceAll } from "./text.ts";
import ipaddr from "ipaddr.js";

/** Old address to new address, both in canonical spelling. */
export type AddressMap = Readonly<Record<string, string>>;

/** The canonical spelling of an IP address, or nothing if the text is not one. */
export function parseAddress(text: string): string | undefined {
  if (isIPv4(text)) return text;
  return isIPv6(text) && !text.includes("%") ? ipaddr.parse(text).toString() : undefined;
}

/** Whether an address can stand for one machine on a network. */
export function isHostAddress(text: string): boolean {
  const special = ["loopback", "unspecified", "multicast", "broadcast", "linkLocal"];
  return parseAddress(text) !== undefined && !special.includes(ipaddr.parse(text).range());
}

/** Whether an address is one for use inside a site. Test networks have 198.18.0.0/15 for that. */
export function isPrivate(address: string): boolean {
  const inside = ["private", "carrierGradeNat", "uniqueLocal"];
  return inside.includes(ipaddr.parse(address).range()) || sameNetwork(address, "198.18.0.0", 15);
}

export function sameNetwork(left: string, right: string, prefix: number): boolean {
  const [a, b] = [ipaddr.parse(left), ipaddr.parse(right)];
  return a.kind() === b.kind() && a.match(b, Math.min(prefix, a.kind() === "ipv4" ? 32 : 128));
}

/** The subnet that an address lies in, as `10.0.2.0/24`. */
export function subnetOf(address: string, prefix: number): string {
  const family = isIPv6(address) ? ipaddr.IPv6 : ipaddr.IPv4;
  return `${family.networkAddressFromCIDR(`${address}/${prefix}`).toString()}/${prefix}`;
}

/** The first address after a range's own, such as 10.96.0.1 for 10.96.0.0/12. */
export function firstAddressIn(range: string): string | undefined {
  if (!ipaddr.isValidCIDR(range)) return undefined;
  const bytes = (range.includes(":") ? ipaddr.IPv6 : ipaddr.IPv4).networkAddressFromCIDR(range).toByteArray();
  return parseAddress(ipaddr.fromByteArray(bytes.with(-1, (bytes.at(-1) ?? 0) + 1)).toString());
}

export function joinHostPort(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Splits `host:port` or a URL. */
export function splitHostPort(text: string): { host: string; port: number } | undefined {
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  if (!url) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  return { host: parseAddress(host) ?? host, port: Number(url.port || (url.protocol === "http:" ? 80 : 443)) };
}

export function hostOf(url: string): string {
  return splitHostPort(url)?.host ?? "";
}

export function withHost(url: string, host: string): string {
  return `${url.startsWith("http://") ? "http" : "https"}://${joinHostPort(host, splitHostPort(url)?.port ?? 443)}`;
}

function addressOf({ text }: Splice): string | undefined {
  return parseAddress(text.replaceAll("\\", ""));
}

/** The addresses in a text, in any spelling, but not those that are part of a path or a name. */
export function addressesIn(text: string): string[] {
  return mentionsIn(text).flatMap((mention) => addressOf(mention) ?? []);
}

/** Replaces whole addresses in one pass, so that a swap is safe. Every other character stays. */
export function mapAddresses(text: string, map: AddressMap): string {
  const splices = mentionsIn(text).flatMap((mention) => {
    const next = map[addressOf(mention) ?? ""];
    return next ? [{ ...mention, text: next.replaceAll(".", /\\*\./.exec(mention.text)?.[0] ?? ".") }] : [];
  });
  return spliceAll(text, splices);
}

/** One map with the effect of applying the given ones in order. */
export function composeMaps(maps: readonly AddressMap[]): AddressMap {
  const ends = maps
    .flatMap((map) => Object.keys(map))
    .map((start) => [start, maps.reduce((address, map) => map[address] ?? address, start)] as const);
  return Object.fromEntries(ends.filter(([start, end]) => start !== end));
}

/** The part of a map that applies to a text. */
export function mapWithin(text: string, map: AddressMap): AddressMap {
  const held = new Set(addressesIn(text));
  return Object.fromEntries(Object.entries(map).filter(([old]) => held.has(old)));
}

export function describeMap(map: AddressMap): string {
  return Object.entries(map)
    .map(([old, next]) => `${old} => ${next}`)
    .join(", ");
}

/** Whether whoever dials this name or address reaches its own host. */
export function isLoopback(host: string): boolean {
  return host === "localhost" || (parseAddress(host) !== undefined && !isHostAddress(host));
}
