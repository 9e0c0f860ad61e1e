import { newestLedger } from "../analyze/ledger.ts";
import { present, unique } from "../collections.ts";
import type { NodeState } from "../model/api.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { type NodeObject, toNodeState } from "./api.ts";
import type { HostPool } from "./host-pool.ts";

/** Where a node may still be, if it has not moved to its declared address yet. */
export function formerAddresses(pool: HostPool, node: NodeSpec): string[] {
  const ledger = newestLedger(pool.spec, pool.hosts);
  const leaving = (ledger?.moves ?? [])
    .filter(({ finished }) => !finished)
    .flatMap(({ map }) => Object.keys(map).filter((old) => map[old] === node.address));
  const known = present([ledger?.nodes[node.name]?.address, ...leaving, node.previousAddress]);
  return unique(known).filter((address) => address !== node.address);
}

/** From the cache of any API server, which answers at once even without a quorum. */
async function reportedNodes(pool: HostPool): Promise<NodeState[]> {
  const masters = Object.values(pool.hosts).filter(({ startedAt }) => startedAt["kube-apiserver"] !== undefined);
  const lists = masters.map(({ name }) =>
    pool.withApi(name, (api) => api.list<NodeObject>("/api/v1/nodes", { resourceVersion: "0" }, 2)),
  );
  return (await Promise.any(lists).catch(() => [])).map(toNodeState);
}

/** Looks for the nodes that could not be logged in to, where the other hosts remember them. Returns those found. */
export async function findAtFormerAddresses(pool: HostPool): Promise<NodeSpec[]> {
  const missing = pool.spec.nodes.filter((node) => node.name in pool.noAccess && pool.mayLookElsewhere(node));
  const reported = missing.length > 0 && !newestLedger(pool.spec, pool.hosts) ? await reportedNodes(pool) : [];
  const found = missing.map(async (node) => {
    const addresses = reported.find(({ name }) => name === node.name)?.addresses ?? [];
    const candidates = [...formerAddresses(pool, node), ...(addresses.includes(node.address) ? [] : addresses)];
    for (const address of unique(candidates).filter((one) => one !== node.previousAddress)) {
      if (await pool.tryFormerAddress(node, address)) return node;
    }
    return undefined;
  });
  return present(await Promise.all(found));
}
