import { isMap, isNode, isScalar, parseDocument, type YAMLMap } from "yaml";
import { addressesIn } from "../address.ts";
import { withoutMark } from "../text.ts";
import type { Files, NetworkFormat, Section } from "./format.ts";

const KINDS = ["ethernets", "bonds", "bridges", "vlans"];

interface Definition extends Section {
  readonly id: string;
  readonly settings: YAMLMap;
}

function definitionsIn(path: string, content: string): Definition[] {
  const text = withoutMark(content);
  const offset = content.length - text.length;
  const document = parseDocument(text, { uniqueKeys: false });
  return KINDS.flatMap((kind) => {
    const devices = document.getIn(["network", kind]);
    return (isMap(devices) && document.errors.length === 0 ? devices.items : []).flatMap(({ key, value }) => {
      if (!isScalar(key) || !isMap(value)) return [];
      const [start, end] = [offset + (key.range?.[0] ?? 0), offset + (value.range?.[1] ?? 0)];
      return [{ path, start, end, id: String(key.value), settings: value }];
    });
  });
}

/** netplan merges its files, so one interface may be defined in several. */
function sections(files: Files, address: string): Section[] {
  const all = Object.entries(files).flatMap(([path, content]) => definitionsIn(path, content));
  const own = all.find(({ settings }) => {
    const addresses = settings.get("addresses");
    return isNode(addresses) && addressesIn(JSON.stringify(addresses)).includes(address);
  });
  return all.filter(({ id }) => id === own?.id);
}

export const netplan: NetworkFormat = {
  name: "netplan",
  patterns: ["/etc/netplan/*.yaml"],
  reads: (path) => /^\/etc\/netplan\/[^/]+\.yaml$/.test(path),
  sections: (files, { address }) => sections(files, address),
};
