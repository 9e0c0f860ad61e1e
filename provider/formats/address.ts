import { isIP, isIPv6 } from "node:net";
import ipaddr from "ipaddr.js";

/** Old address to new address, both in canonical spelling. */
export type AddressMap = Readonly<Record<string, string>>;

/** The canonical spelling of an IP address, or nothing if the text is not one. */
export function parseAddress(text: string): string | undefined {
  return isIP(text) && !text.includes("%") ? ipaddr.parse(text).toString() : undefined;
}

/** Whether an address can stand for one machine on a network. */
export function isHostAddress(text: string): boolean {
  const special = ["loopback", "unspecified", "multicast", "broadcast", "linkLocal"];
  return parseAddress(text) !== undefined && !special.includes(ipaddr.parse(text).range());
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

// Members and Nodes may be named after the address that they first had, and names stay.
const NOT_A_NAME = String.raw`(?<!\betcd-|system:node:|(?:hostname-override[= ]|hostnameOverride: ?|k8s_nodename=)["']?)`;
// The boundaries keep out longer addresses, versions (v1.2.3.4, 1.2.3.4.5) and names (10.0.0.1.nip.io).
const IPV4 = String.raw`(?=\d{1,3}\.\d)${NOT_A_NAME}(?<![A-Za-z0-9]|[A-Za-z0-9]\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.[A-Za-z0-9])`;
const IPV6 = String.raw`(?<![\w:])[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,8}(?![\w:]|\.\d)`;
// haproxy puts the port after the last colon, with no brackets.
const IPV6_BEFORE_PORT = String.raw`(?<=\b(?:server[ \t]+\S+|bind)[ \t]+)[0-9A-Fa-f:]+[0-9A-Fa-f](?=:\d+(?![\w:.]))`;
const ADDRESS = new RegExp(`${IPV4}|${IPV6_BEFORE_PORT}|${IPV6}`, "g");

export function addressesIn(text: string): string[] {
  return [...text.matchAll(ADDRESS)].flatMap(([match]) => parseAddress(match) ?? []);
}

/** Replaces whole addresses in one pass, so that a swap is safe. Every other character stays. */
export function mapAddresses(text: string, map: AddressMap): string {
  return text.replace(ADDRESS, (match) => map[parseAddress(match) ?? ""] ?? match);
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
  const held = addressesIn(text);
  return Object.fromEntries(Object.entries(map).filter(([old]) => held.includes(old)));
}

export function describeMap(map: AddressMap): string {
  return Object.entries(map)
    .map(([old, next]) => `${old} => ${next}`)
    .join(", ");
}
