import { addressesIn, describeMap, mapWithin } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { readHosts } from "../../formats/hosts-file.ts";
import { serverOf } from "../../formats/kubeconfig.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import { dayOf, listOf } from "../../problem.ts";

function difference(before: readonly string[], after: readonly string[]): string {
  const [was, is] = [new Set(before), new Set(after)];
  const dropped = [...was].filter((item) => !is.has(item)).join(", ");
  const added = [...is].filter((item) => !was.has(item)).join(", ");
  if (dropped && added) return `${dropped} => ${added}`;
  return dropped ? `drop ${dropped}` : added && `add ${added}`;
}

/** An address that leaves a list may stay elsewhere in the file, so it is the mentions that are counted. */
function listDifference(before: string, after: string): string {
  const [was, is] = [Map.groupBy(addressesIn(before), String), Map.groupBy(addressesIn(after), String)];
  const surplus = (more: typeof was, fewer: typeof was): string[] =>
    [...more].flatMap(([address, { length }]) => (length > (fewer.get(address)?.length ?? 0) ? address : []));
  return difference(surplus(was, is), surplus(is, was));
}

function withoutLogin(url = ""): string {
  return url.replace(/(?<=\/\/).*@/, "");
}

function describeChange(before: string, change: Change, certified: readonly string[]): string {
  const after = applyTextChanges(before, [change]);
  switch (change.kind) {
    case "addresses":
    case "move-hosts":
      return describeMap(mapWithin(before, change.map));
    case "field-addresses":
      return `${describeMap(mapWithin(before, change.map))} in ${listOf(change.fields)}`;
    case "no-proxy":
      return `add ${change.address} to NO_PROXY`;
    case "server":
      return `server ${withoutLogin(serverOf(before, change.cluster))} => ${withoutLogin(change.url)}`;
    case "flag":
      return change.value === undefined ? `drop --${change.name}` : `set --${change.name}=${change.value}`;
    case "point-name":
      return `${change.name} => ${change.address}`;
    case "key":
      return `set ${change.name} to ${change.value}`;
    case "rename":
      return `${change.from} => ${change.to}`;
    case "inventory":
    case "kubekey-config":
      return difference(addressesIn(before), addressesIn(after)) || "update the hosts' names and groups";
    case "setting":
      return `set ${change.name}: ${change.value || '""'}`;
    case "hosts-block":
    case "list-hosts": {
      const entries = (text: string): string[] => readHosts(text).map(({ address, names }) => `${address} ${names[0]}`);
      return difference(entries(before), entries(after));
    }
    case "allowed-addresses":
    case "bgp-peers":
    case "etcd-endpoints":
    case "vrrp-peers":
      return listDifference(before, after) || "rename a server";
    case "backends": {
      const hosts = (text: string): string[] => readBackends(text).map(({ host }) => host);
      return difference(hosts(before), hosts(after)) || "rename a server";
    }
    case "vrrp-backup":
      return "start as BACKUP";
    case "no-swap":
      return "comment out its swap";
    case "extend-authority":
      return `extend the CA to ${dayOf(change.notAfter)}`;
    case "set-aside":
      return "set aside";
    case "sign": {
      const names = difference(certified, change.names);
      return names ? `sign again, ${names}` : "renew the certificate";
    }
  }
}

/** Changes in plain words, with old and new values. `names` are those of the file's certificate. */
export function describeChanges(original: string, changes: readonly Change[], names: readonly string[] = []): string {
  return changes
    .map((change, index) => describeChange(applyTextChanges(original, changes.slice(0, index)), change, names))
    .join("; ");
}

export function describeEdit(
  host: Host,
  { path, from, changes }: FileEdit,
  original = host.files[path]?.content ?? "",
): string {
  const names = host.certificates.find((one) => one.path === path)?.names;
  return `${path}: ${from ? `copied from ${from}` : describeChanges(original, changes, names)}`;
}
