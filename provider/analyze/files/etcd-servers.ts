import { hostOf } from "../../formats/address.ts";
import { followUrls, type Turnover } from "../../formats/roster.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { hasEtcdPod, type HostFacts } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { addressesOf } from "../source-node.ts";
import type { FileContext } from "./context.ts";

/** With stacked etcd an API server may dial only the member beside it. `node` is who gets `host`'s list. */
export function dialsOnlyItsOwn(
  situation: Situation,
  host: HostFacts,
  node: NodeSpec,
  urls: readonly string[],
): boolean {
  const isStacked = hasEtcdPod(host) && node.roles.includes("etcd");
  return isStacked && urls.length === 1 && addressesOf(situation, host).includes(hostOf(urls[0] ?? ""));
}

/** Any other list of members is one of them all, though it had a single entry while there was a single member. */
export function withAllMembers(urls: readonly string[], turnover: Turnover): string[] {
  const unlisted = turnover.roster.filter(({ address }) => !urls.some((url) => hostOf(url) === address));
  return followUrls(urls, { ...turnover, joined: unlisted });
}

/** A working API server's list. A change costs a restart, so it waits until a member comes or goes. */
export function followEtcdServers(
  { situation, host, node }: FileContext,
  urls: readonly string[],
  turnover: Turnover,
): readonly string[] {
  const isDue = [...turnover.joined, ...turnover.left].some(({ role }) => role === "etcd");
  return isDue && !dialsOnlyItsOwn(situation, host, node, urls) ? withAllMembers(urls, turnover) : urls;
}
