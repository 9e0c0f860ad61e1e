import { addressesIn, describeMap, mapWithin } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { readHosts } from "../../formats/hosts-file.ts";
import { kubeconfigAt } from "../../survey/certificates.ts";
import type { HostFacts } from "../../survey/facts.ts";
import type { FileEdit } from "../step.ts";

function difference(before: readonly string[], after: readonly string[]): string {
  const dropped = before.filter((item) => !after.includes(item)).join(", ");
  const added = after.filter((item) => !before.includes(item)).join(", ");
  if (dropped && added) return `${dropped} => ${added}`;
  return dropped ? `drop ${dropped}` : added && `add ${added}`;
}

function describeChange(host: HostFacts, path: string, before: string, change: Change): string {
  const after = applyTextChanges(before, [change]);
  switch (change.kind) {
    case "addresses":
    case "move-hosts":
      return describeMap(mapWithin(before, change.map));
    case "server":
      return `server ${kubeconfigAt(host, path)?.server} => ${change.url}`;
    case "flag":
      return change.value === undefined ? `drop --${change.name}` : `set --${change.name}=${change.value}`;
    case "list-hosts": {
      const entries = (text: string): string[] => readHosts(text).map(({ address, names }) => `${address} ${names[0]}`);
      return difference(entries(before), entries(after));
    }
    case "backends":
    case "vrrp-peers":
      return difference(addressesIn(before), addressesIn(after)) || "rename a server";
    case "vrrp-backup":
      return "start as BACKUP";
    case "set-aside":
      return "set aside";
    case "sign": {
      const names = difference(host.certificates.find((one) => one.path === path)?.names ?? [], change.names);
      return names ? `sign again, ${names}` : "renew the certificate";
    }
  }
}

/** A file's changes in plain words, with old and new values. */
export function describeEdit(host: HostFacts, { path, changes }: FileEdit): string {
  const original = host.files[path]?.content ?? "";
  const parts = changes.map((change, index) =>
    describeChange(host, path, applyTextChanges(original, changes.slice(0, index)), change),
  );
  return `${path}: ${parts.join("; ")}`;
}

export function listOf(items: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}
