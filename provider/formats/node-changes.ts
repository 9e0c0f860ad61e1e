import { unique } from "../collections.ts";
import { hostOf, mapAddresses, withHost } from "./address.ts";
import type { ListChange } from "./balancer.ts";
import type { RoleHolder } from "./ledger.ts";
import type { Role } from "./roles.ts";

export interface NodeChanges {
  readonly joined: readonly RoleHolder[];
  readonly left: readonly RoleHolder[];
  /** Everyone who has a role when the repair is done. */
  readonly nodeList: readonly RoleHolder[];
}

/** How a list of the addresses, or the names, of one role's holders changes. */
export function listChange(role: Role, nodeChanges: NodeChanges, by: "address" | "name" = "address"): ListChange {
  const ofRole = (holders: readonly RoleHolder[]): RoleHolder[] => holders.filter((holder) => holder.role === role);
  const add = ofRole(nodeChanges.joined).map((holder) => ({ name: holder.name, address: holder[by] }));
  const wanted = ofRole(nodeChanges.nodeList).map((holder) => holder[by]);
  return {
    add,
    former: ofRole(nodeChanges.left).map(({ name }) => name),
    keep: wanted.filter((entry) => !add.some(({ address }) => address === entry)),
    drop: ofRole(nodeChanges.left)
      .map((holder) => holder[by])
      .filter((entry) => entry && !wanted.includes(entry)),
  };
}

function followList(list: readonly string[], { keep, add, drop }: ListChange): readonly string[] {
  if (list.filter((entry) => keep.includes(entry) || drop.includes(entry)).length < 2) return list;
  return unique([...list.filter((entry) => !drop.includes(entry)), ...add.map(({ address }) => address)]);
}

/** Makes entries that each hold an address follow. A newcomer's is modelled on one of its peers'. */
function followEntries(
  entries: readonly string[],
  addressOf: (entry: string) => string,
  { add, drop }: ListChange,
  model: (address: string) => string,
): string[] {
  const kept = entries.filter((entry) => !drop.includes(addressOf(entry)));
  const missing = add.filter(({ address }) => !kept.some((entry) => addressOf(entry) === address));
  return [...kept, ...missing.map(({ address }) => model(address))];
}

/** A certificate's names follow only if they list several holders of the role: one is just the host's own. */
export function followNames(
  names: readonly string[],
  role: Role,
  nodeChanges: NodeChanges,
  endpoint?: string,
): string[] {
  const others = names.filter((name) => name !== endpoint);
  const followed = (["address", "name"] as const).reduce<readonly string[]>(
    (list, by) => followList(list, listChange(role, nodeChanges, by)),
    others,
  );
  return unique([...names.filter((name) => name === endpoint || followed.includes(name)), ...followed]);
}

/** A list of etcd client URLs. One that names no member, such as loopback or a balancer, stays. */
export function followUrls(urls: readonly string[], nodeChanges: NodeChanges): string[] {
  const change = listChange("etcd", nodeChanges);
  const model = urls.find((url) => [...change.keep, ...change.drop].includes(hostOf(url)));
  return model ? followEntries(urls, hostOf, change, (address) => withHost(model, address)) : [...urls];
}

/** Makes the lists of etcd's members in Calico's settings follow. */
export function followEtcdEndpoints(content: string, nodeChanges: NodeChanges): string {
  const list = /(?<=etcd_?endpoints"?: *["']?)https?:[^\s"']+/gi;
  return content.replace(list, (urls) => followUrls(urls.split(","), nodeChanges).join());
}

/** Makes kube-vip's `bgp_peers` follow, if it lists masters. Routers stay, and a master is not its own peer. */
export function followBgpPeers(content: string, own: string, nodeChanges: NodeChanges): string {
  const list = /(?<=name: ["']?bgp_peers["']?\s+value: ["']?)[^\s"']+/;
  const peers = list.exec(content)?.[0].split(",") ?? [];
  const addressOf = (peer: string): string => hostOf(/^(\[.*?\]|[^:]*)/.exec(peer)?.[0] ?? "");

  const model = peers.find((peer) =>
    [...nodeChanges.nodeList, ...nodeChanges.left].some(({ address }) => address === addressOf(peer)),
  );
  if (!model) return content;
  const like = (address: string): string => mapAddresses(model, { [addressOf(model)]: address });
  const followed = followEntries(peers, addressOf, listChange("control-plane", nodeChanges), like).filter(
    (peer) => addressOf(peer) !== own,
  );
  return content.replace(list, () => followed.join());
}

/** Makes a unit's `IPAddressAllow` list all who have a role, if it lists one of them. */
export function followAllowedAddresses(content: string, { nodeList, left }: NodeChanges): string {
  return content.replace(/(?<=^IPAddressAllow=)[^\r\n]*/gm, (list) => {
    const words = list.split(/\s+/).filter(Boolean);
    const roles = [...nodeList, ...left].filter(({ address }) => words.includes(address)).map(({ role }) => role);
    const wanted = nodeList.filter(({ role }) => roles.includes(role)).map(({ address }) => address);
    const kept = words.filter((word) => wanted.includes(word) || !left.some(({ address }) => address === word));
    const added = unique(wanted).filter((address) => !words.includes(address));
    return added.length === 0 && kept.length === words.length ? list : [...kept, ...added].join(" ");
  });
}
