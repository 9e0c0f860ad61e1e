import { isDeepStrictEqual } from "node:util";
import type { ConfigMap } from "../clients/kubernetes.ts";
import type { ObjectChanges, StoredConfiguration } from "../distros/distro.ts";
import { composeMaps, mapAddresses } from "./address.ts";
import type { Move } from "./ledger.ts";

/** Holds the id of the last move that an object has followed. It is set in the same write as the change. */
const MOVE_ANNOTATION = "kubemend.io/move";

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
  const reached = Number(object.metadata.annotations?.[MOVE_ANNOTATION] ?? 0);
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
