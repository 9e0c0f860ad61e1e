import ipaddr from "ipaddr.js";
import { addressesIn } from "../address.ts";

/** How a host is attached to a network. */
export interface Attachment {
  readonly device: string;
  readonly address: string;
  readonly prefix: number;
  /** Missing if the default route does not go through this interface. */
  readonly gateway?: string;
}

export interface Readdressing {
  readonly from: Attachment;
  readonly to: Attachment;
}

/** Contents by path. */
export type Files = Readonly<Record<string, string>>;

/** A stretch of a file. */
export interface Section {
  readonly path: string;
  readonly start: number;
  readonly end: number;
}

/** One way in which hosts keep their network settings. */
export interface NetworkFormat {
  readonly name: "netplan" | "NetworkManager" | "ifupdown" | "ifcfg";
  /** Shell patterns. */
  readonly patterns: readonly string[];
  /** Whether a file is in effect, as opposed to a backup copy or another format's. */
  readonly reads: (path: string) => boolean;
  /** All that sets up the interface which has the address; nothing if no file gives it. */
  readonly sections: (files: Files, from: Attachment) => Section[];
  /** Sets the prefix where it does not follow the address. The section has the new address already. */
  readonly setMask?: (section: string, to: Attachment) => string;
}

export function withoutComments(text: string): string {
  return text.replace(/#.*/g, "");
}

/** Whether one of the text's settings that match `key` has this address. */
export function gives(text: string, key: RegExp, address: string): boolean {
  return (withoutComments(text).match(key) ?? []).some((setting) => addressesIn(setting)[0] === address);
}

export function wholeFile(files: Files, path: string): Section {
  return { path, start: 0, end: files[path]?.length ?? 0 };
}

/** What older formats spell out for an IPv4 subnet. */
export function subnetFields({ address, prefix }: Attachment): Record<string, string> {
  if (!ipaddr.IPv4.isValid(address)) return { netmask: String(prefix) };
  return {
    netmask: ipaddr.IPv4.subnetMaskFromPrefixLength(prefix).toString(),
    network: ipaddr.IPv4.networkAddressFromCIDR(`${address}/${prefix}`).toString(),
    broadcast: ipaddr.IPv4.broadcastAddressFromCIDR(`${address}/${prefix}`).toString(),
  };
}
