import { newestLedger } from "../analyze/ledger.ts";
import { present, unique } from "../collections.ts";
import type { NodeFacts } from "../model/api.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { type NodeObject, toNodeFacts } from "./api.ts";
import type { Fleet } from "./host-pool.ts";

/** Where a node may still be, if it has not moved to its declared address yet. */
export function formerAddresses(fleet: Fleet, node: NodeSpec): string[] {
  const ledger = newestLedger(fleet.spec, fleet.hosts);
  const leaving = (ledger?.moves ?? [])
    .filter(({ finished }) => !finished)
    .flatMap(({ map }) => Object.keys(map).filter((old) => map[old] === node.address));
  const known = present([ledger?.nodes[node.name]?.address, ...leaving, node.previousAddress]);
  return unique(known).filter((address) => address !== node.address);
}

/** From the cache of any API server, which answers at once even without a quorum. */
async function reportedNodes(fleet: Fleet): Promise<NodeFacts[]> {
  const masters = Object.values(fleet.hosts).filter(({ startedAt }) => startedAt["kube-apiserver"] !== undefined);
  const lists = masters.map(({ name }) =>
    fleet.withApi(name, (api) => api.list<NodeObject>("/api/v1/nodes", { resourceVersion: "0" }, 2)),
  );
  return (await Promise.any(lists).catch(() => [])).map(toNodeFacts);
}

/** Looks for the nodes that could not be logged in to, where the other hosts remember them. Returns those found. */
export async function findAtFormerAddresses(fleet: Fleet): Promise<NodeSpec[]> {
  const missing = fleet.spec.nodes.filter((node) => node.name in fleet.noAccess && fleet.mayLookElsewhere(node));
  const reported = missing.length > 0 && !newestLedger(fleet.spec, fleet.hosts) ? await reportedNodes(fleet) : [];
  const found = missing.map(async (node) => {
    const addresses = reported.find(({ name }) => name === node.name)?.addresses ?? [];
    const candidates = [...formerAddresses(fleet, node), ...(addresses.includes(node.address) ? [] : addresses)];
    for (const address of unique(candidates).filter((one) => one !== node.previousAddress)) {
      if (await fleet.detour(node, address)) return node;
    }
    return undefined;
  });
  return present(await Promise.all(found));
}
