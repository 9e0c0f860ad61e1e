import type { AddressMap } from "../../formats/address.ts";
import type { Move } from "../../formats/ledger.ts";
import { withoutKeys } from "../../formats/stored-object.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Scan } from "../../model/scan.ts";
import { mapOf } from "../addresses/moves.ts";
import { nodeChangesOf } from "../nodes.ts";
import type { Following } from "./rewrite.ts";

export const NOTHING = { known: [], recreating: false, searched: [] };

/** What is in the API, unless that cannot be known before the repair. */
export function objectsSeen({ observed, membershipPlan }: ClusterState): Scan["objects"] {
  if (!observed.api || membershipPlan.newCluster) return undefined;
  return observed.scan ? observed.scan.objects : NOTHING;
}

const SWEEP_DAYS = 30;

/** The moves that the objects in the API may not have followed. */
export function movesForObjects({ ledger, membershipPlan }: ClusterState): Move[] {
  // A snapshot may be older than any number of moves.
  const restoring = membershipPlan.newCluster?.from === "snapshot" || ledger.restores.some(({ finished }) => !finished);
  return ledger.moves.filter(({ finished }) => restoring || !finished);
}

/** What the known objects have to follow, if anything. */
export function followingOf(cluster: ClusterState): Following | undefined {
  const moves = movesForObjects(cluster);
  const nodeChanges = nodeChangesOf(cluster, moves);
  const members = [...nodeChanges.joined, ...nodeChanges.left].some(({ role }) => role === "etcd");
  if (!members && !moves.some(({ map, endpoint }) => endpoint ?? Object.keys(map).length > 0)) return undefined;
  const nodes = cluster.spec.nodes.filter(({ roles }) => roles.length > 0);
  return {
    nodeChanges,
    moves: moves.map(({ id, map, endpoint }) => ({ id, map, endpoint })),
    nodes: Object.fromEntries(nodes.map(({ name, address }) => [name, address])),
  };
}

/** Where the addresses of recent moves lead, for those that no machine has now: they can only be stale. */
export function abandonedAddresses({ ledger, spec, observed }: ClusterState): AddressMap {
  const since = observed.now / 1000 - SWEEP_DAYS * 86_400;
  const onwards = ledger.moves.flatMap(({ id, finished, map }, index) => {
    const composed = mapOf(ledger.moves.slice(index));
    return finished && id < since ? [] : Object.entries(composed).filter(([old]) => old in map);
  });
  // Each machine ends up where the moves that follow its arrival take it.
  const arrivals = ledger.moves.flatMap(({ map }, index) => {
    const later = mapOf(ledger.moves.slice(index + 1));
    return Object.values(map).map((address) => later[address] ?? address);
  });
  const declared = spec.nodes.flatMap(({ absent, address }) => (absent ? [] : address));
  const configured = Object.values(observed.hosts).flatMap(({ interfaces }) =>
    interfaces.map(({ address }) => address),
  );
  return withoutKeys(Object.fromEntries(onwards), [...arrivals, ...declared, ...configured]);
}
