import { type AddressMap, composeMaps } from "../../formats/address.ts";
import { type Ledger, type Move, moveReached } from "../../formats/ledger.ts";
import type { HostFacts } from "../../survey/facts.ts";

/** The moves that etcd and the API have yet to follow. */
export function openMoves(ledger: Ledger): Move[] {
  return ledger.moves.filter(({ finished }) => !finished);
}

export function movesAwaiting(ledger: Ledger, name: string): Move[] {
  return ledger.moves.filter(({ waiting }) => waiting.includes(name));
}

/** The moves that a file has yet to follow. */
export function movesFor(ledger: Ledger, host: HostFacts, path: string): Move[] {
  const reached = moveReached(host.progress.files[path], host.files[path]?.hash ?? "") ?? 0;
  return movesAwaiting(ledger, host.name).filter(({ id }) => id > reached);
}

export function mapOf(moves: readonly Pick<Move, "map">[]): AddressMap {
  return composeMaps(moves.map(({ map }) => map));
}

/** Whether someone changed a file in the middle of a move that cannot safely be applied twice. */
export function isUndecidable(ledger: Ledger, host: HostFacts, path: string): boolean {
  const record = host.progress.files[path];
  if (!record || moveReached(record, host.files[path]?.hash ?? "") !== undefined) return false;
  const map = mapOf(movesAwaiting(ledger, host.name).filter(({ id }) => id <= record.after.move));
  return Object.values(map).some((address) => address in map);
}
