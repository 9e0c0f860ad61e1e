import { type AddressMap, composeMaps, isHostAddress } from "../../formats/address.ts";
import { type Ledger, type Move, moveReached } from "../../formats/ledger.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";

/** By node, the address that it is moving from. */
export function movedFrom({ spec, ledger, recorded }: ClusterState): Record<string, string> {
  const fresh = ledger === recorded ? [] : ledger.moves.slice(-1);
  const pairs = spec.nodes.flatMap(({ name, address }) => {
    const maps = [mapOf(fresh), mapOf(movesAwaiting(ledger, name))];
    const old = maps.flatMap((map) => Object.keys(map).filter((key) => map[key] === address))[0];
    return old && isHostAddress(address) ? [[name, old] as const] : [];
  });
  return Object.fromEntries(pairs);
}

/** The moves that etcd and the API have yet to follow. */
export function openMoves(ledger: Ledger): Move[] {
  return ledger.moves.filter(({ finished }) => !finished);
}

export function movesAwaiting(ledger: Ledger, name: string): Move[] {
  return ledger.moves.filter(({ waiting }) => waiting.includes(name));
}

/** The moves that a file has yet to follow. */
export function movesFor(ledger: Ledger, host: Host, path: string): Move[] {
  const reached = moveReached(host.progress.files[path], host.files[path]?.hash ?? "") ?? 0;
  return movesAwaiting(ledger, host.name).filter(({ id }) => id > reached);
}

export function mapOf(moves: readonly Pick<Move, "map">[]): AddressMap {
  return composeMaps(moves.map(({ map }) => map));
}

/** Whether someone changed a file in the middle of a move that cannot safely be applied twice. */
export function isUndecidable(ledger: Ledger, host: Host, path: string): boolean {
  const record = host.progress.files[path];
  if (!record || moveReached(record, host.files[path]?.hash ?? "") !== undefined) return false;
  const map = mapOf(movesAwaiting(ledger, host.name).filter(({ id }) => id <= record.after.move));
  return Object.values(map).some((address) => address in map);
}
