import { hostOf } from "../../formats/address.ts";
import { followUrls, type NodeChanges } from "../../formats/node-changes.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { hasEtcdPod, type Host } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { addressesOf } from "../source-node.ts";
import type { FileContext } from "./context.ts";

/** With stacked etcd an API server may dial only the member beside it. `node` is who gets `host`'s list. */
export function dialsOnlyItsOwn(cluster: ClusterState, host: Host, node: NodeSpec, urls: readonly string[]): boolean {
  const isStacked = hasEtcdPod(host) && node.roles.includes("etcd");
  return isStacked && urls.length === 1 && addressesOf(cluster, host).includes(hostOf(urls[0] ?? ""));
}

/** Any other list of members is one of them all, though it had a single entry while there was a single member. */
export function withAllMembers(urls: readonly string[], nodeChanges: NodeChanges): string[] {
  const unlisted = nodeChanges.nodeList.filter(({ address }) => !urls.some((url) => hostOf(url) === address));
  return followUrls(urls, { ...nodeChanges, joined: unlisted });
}

/** A working API server's list. A change costs a restart, so it waits until a member comes or goes. */
export function followEtcdServers(
  { cluster, host, node }: FileContext,
  urls: readonly string[],
  nodeChanges: NodeChanges,
): readonly string[] {
  const isDue = [...nodeChanges.joined, ...nodeChanges.left].some(({ role }) => role === "etcd");
  return isDue && !dialsOnlyItsOwn(cluster, host, node, urls) ? withAllMembers(urls, nodeChanges) : urls;
}
