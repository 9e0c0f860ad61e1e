import { isDeepStrictEqual } from "node:util";
import { type AddressMap, composeMaps, mapAddresses } from "./address.ts";
import type { Move } from "./ledger.ts";
import type { NodeChanges } from "./node-changes.ts";
import type { ConfigMap, KubeObject } from "./objects/kinds.ts";

/** Holds the id of the last move that an object has followed. It is set in the same write as the change. */
export const MOVE_ANNOTATION = "kubemend.io/move";

export function moveMarkOf({ metadata }: KubeObject, annotation = MOVE_ANNOTATION): number {
  return Number(metadata.annotations?.[annotation] ?? 0);
}

/**
 * The moves that an object has yet to follow. A move's id is its time, and an object that was made later may be
 * right already, so it follows only where the old address has not gone to another machine.
 */
export function movesDue<T extends Pick<Move, "id" | "map">>(
  object: KubeObject,
  moves: readonly T[],
  annotation = MOVE_ANNOTATION,
): T[] {
  const reached = moveMarkOf(object, annotation);
  const madeAt = reached > 0 ? 0 : Date.parse(object.metadata.creationTimestamp ?? "") / 1000;
  return moves
    .filter(({ id }) => id > reached)
    .map((move) => (madeAt > move.id ? { ...move, map: withoutKeys(move.map, Object.values(move.map)) } : move));
}

export function withoutKeys(map: AddressMap, addresses: readonly string[]): AddressMap {
  return Object.fromEntries(Object.entries(map).filter(([old]) => !addresses.includes(old)));
}

/**
 * An object as it should be, if it has to change.
 * `touched` is also true when an interrupted run changed it, since its readers may not have restarted.
 */
export function followObject(
  object: ConfigMap,
  stored: StoredConfiguration,
  moves: readonly Pick<Move, "id" | "map">[],
  changes: ObjectChanges,
): { updated?: ConfigMap; touched: boolean } {
  const reached = moveMarkOf(object);
  const map = composeMaps(moves.filter(({ id }) => id > reached).map((move) => move.map));
  const entries = Object.entries(object.data ?? {});
  const data = Object.fromEntries(
    entries.map(([key, value]) => [key, stored.follow(key, mapAddresses(value, map), changes)]),
  );
  if (isDeepStrictEqual(data, object.data ?? {})) return { touched: moves.some(({ id }) => id === reached) };
  const annotations = {
    ...object.metadata.annotations,
    [MOVE_ANNOTATION]: String(Math.max(reached, ...moves.map(({ id }) => id))),
  };
  return { touched: true, updated: { ...object, data, metadata: { ...object.metadata, annotations } } };
}

/** What the objects in the API have to follow. */
export interface ObjectChanges extends NodeChanges {
  readonly endpoint?: string;
  readonly apiPort: number;
}

/** A ConfigMap that names addresses. */
export interface StoredConfiguration {
  readonly namespace: string;
  readonly name: string;
  /** Selects the pods that read it only when they start. */
  readonly readers?: string;
  /** Edits one value after its addresses were mapped. Doing so twice changes nothing more. */
  readonly follow: (key: string, value: string, changes: ObjectChanges) => string;
}
