import ipaddr from "ipaddr.js";
import { uniqueBy } from "../collections.ts";
import { type AddressMap, parseAddress, sameNetwork } from "./address.ts";

// /etc/exports takes a netmask in place of a prefix.
const WITH_PREFIX =
  /(?<![\w.])(\d+(?:\.\d+){3}|[\da-f]{0,4}:[\da-f]{0,4}:[\da-f:]{0,35})\]?\/(255(?:\.\d+){3}|\d{1,3})(?![\w/])/gi;

/** A host's own address with a prefix is no network. */
function networksIn(line: string): { text: string; holds: (address: string) => boolean }[] {
  return [...line.matchAll(WITH_PREFIX)].flatMap(([text, written = "", mask = ""]) => {
    const base = parseAddress(written);
    const prefix = ipaddr.IPv4.isValidFourPartDecimal(mask)
      ? ipaddr.IPv4.parse(mask).prefixLengthFromSubnetMask()
      : Number(mask);
    const bits =
      base &&
      ipaddr
        .parse(base)
        .toByteArray()
        .map((byte) => byte.toString(2).padStart(8, "0"))
        .join("");
    if (!base || !bits || !prefix || !/^0+$/.test(bits.slice(prefix))) return [];
    return [{ text, holds: (address: string) => sameNetwork(base, address, prefix) }];
  });
}

/** The networks in a text that a machine has left, unless the same line has one for where it went. */
export function networksLeft(text: string, map: AddressMap): string[] {
  return text.split("\n").flatMap((line) => {
    const networks = uniqueBy(networksIn(line), (network) => network.text);
    if (networks.length === 0) return [];
    const gone = Object.keys(map).filter((old) => !networks.some(({ holds }) => holds(map[old] ?? "")));
    return networks.filter(({ holds }) => gone.some(holds)).map((network) => network.text);
  });
}
