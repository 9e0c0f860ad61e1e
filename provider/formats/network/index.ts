import { addressesIn, mapAddresses } from "../address.ts";
import { editText, splice } from "../text.ts";
import {
  type Attachment,
  type Files,
  type NetworkFormat,
  type Readdressing,
  type Section,
  subnetFields,
  withoutComments,
} from "./format.ts";
import { ifcfg } from "./ifcfg.ts";
import { ifupdown } from "./ifupdown.ts";
import { keyfile } from "./keyfile.ts";
import { netplan } from "./netplan.ts";

export const NETWORK_FORMATS: readonly NetworkFormat[] = [netplan, keyfile, ifupdown, ifcfg];

/** Read only so that a refusal can name them. */
export const OTHER_MANAGERS: Readonly<Record<string, string>> = {
  "/etc/systemd/network/": "systemd-networkd",
  "/etc/sysconfig/network/ifcfg-": "wicked",
  "/etc/netctl/": "netctl",
  "/etc/conf.d/net": "netifrc",
  "/etc/dhcpcd.conf": "dhcpcd",
};

export const CLOUD_INIT_FILE = "/etc/cloud/cloud.cfg.d/99-kubemend-network.cfg";

// A router is often the name server too, and in that role it has not moved.
const NEXT_HOP =
  /((?:\b(?:gateway\d*|via|gw|IPV6_DEFAULTGW)["']?(?:[ \t]*[:=][ \t]*|[ \t]+)["']?)|^(?:address(?:es)?|route)\d*=[^,;\n]+(?:;\d+)?[,;])([\da-f:.]+)/gim;

/** The parts of a host's files that set up the interface which has this address. */
export function settingsOf(
  files: Files,
  attachment: Attachment,
): (Section & { format: NetworkFormat; text: string })[] {
  return NETWORK_FORMATS.flatMap((format) => {
    const own = Object.fromEntries(Object.entries(files).filter(([path]) => format.reads(path)));
    return format
      .sections(own, attachment)
      .map(({ path, start, end }) => ({ path, start, end, format, text: files[path]?.slice(start, end) ?? "" }));
  });
}

export function nextHopsIn(text: string): string[] {
  return [...withoutComments(text).matchAll(NEXT_HOP)].flatMap(([, , address = ""]) => addressesIn(address));
}

/** Matches an interface's name, but not its VLANs' or aliases'. */
export function deviceName(device: string): RegExp {
  return new RegExp(String.raw`(?<![\w./-])${device.replaceAll(".", "\\.")}(?![\w.-]|:\w)`, "g");
}

function followText(text: string, { from, to }: Readdressing): string {
  const [oldMask, newMask] = [subnetFields(from).netmask, subnetFields(to).netmask];
  const gateways = from.gateway && to.gateway ? { [from.gateway]: to.gateway } : {};
  return mapAddresses(text, { [from.address]: to.address })
    .replace(new RegExp(String.raw`(?<=\b${to.address}[/;])(${from.prefix}|${oldMask})\b`, "g"), (old) =>
      old.includes(".") ? (newMask ?? old) : String(to.prefix),
    )
    .replace(NEXT_HOP, (_, lead: string, hop: string) => lead + mapAddresses(hop, gateways))
    .replace(deviceName(from.device), to.device);
}

/** The files that change when an interface's settings follow, with every other byte kept. */
export function readdress(files: Files, change: Readdressing): Files {
  const edited: Record<string, string> = {};
  for (const { path, start, end, text, format } of settingsOf(files, change.from).toReversed()) {
    const content = edited[path] ?? files[path] ?? "";
    const masked = (section: string): string => format.setMask?.(section, change.to) ?? section;
    edited[path] = splice(
      content,
      start,
      end,
      editText(text, (section) => masked(followText(section, change))),
    );
  }
  const changed = Object.entries(edited).filter(([path, content]) => content !== files[path]);
  // cloud-init would write the old address again, at a boot.
  const isGenerated = changed.some((file) => file.join().includes("cloud-init"));
  return { ...Object.fromEntries(changed), ...(isGenerated && { [CLOUD_INIT_FILE]: "network: {config: disabled}\n" }) };
}
