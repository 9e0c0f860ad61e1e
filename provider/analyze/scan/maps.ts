import type { AddressMap } from "../../formats/address.ts";
import { type Move, moveReached, type Progress } from "../../formats/ledger.ts";
import type { KubeObject } from "../../formats/objects/kinds.ts";
import { SCAN_ANNOTATION } from "../../formats/objects/scanned.ts";
import { movesDue } from "../../formats/stored-object.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { ScannedFile } from "../../model/scan.ts";
import { mapOf } from "../addresses/moves.ts";
import { abandonedAddresses } from "../objects/moves.ts";

export interface ScanMaps {
  /** May be applied any number of times. */
  readonly abandoned: AddressMap;
  /** May give an old address to another machine, so each is applied once. */
  readonly moves: readonly Pick<Move, "id" | "map">[];
}

/** For the API or, given its name, for a host, which may have been off during a move. */
export function scanMapsOf(cluster: ClusterState, host = ""): ScanMaps {
  const open = cluster.ledger.moves.filter(({ finished, waiting }) => !finished || waiting.includes(host));
  const own = (cluster.addresses.corrections[host] ?? []).flatMap(({ old, next, only }) =>
    only ? [] : [[old, next] as const],
  );
  return {
    abandoned: { ...Object.fromEntries(own), ...abandonedAddresses(cluster) },
    moves: open.map(({ id, map }) => ({ id, map })),
  };
}

export function wholeMap({ abandoned, moves }: ScanMaps): AddressMap {
  return { ...abandoned, ...mapOf(moves) };
}

export function mapForObject(maps: ScanMaps, object: KubeObject): AddressMap {
  return wholeMap({ ...maps, moves: movesDue(object, maps.moves, SCAN_ANNOTATION) });
}

/** A file that someone has changed since it was rewritten counts as rewritten. */
export function mapForFile(
  maps: ScanMaps,
  progress: Progress,
  file: Pick<ScannedFile, "aliases" | "hash">,
): AddressMap {
  const records = file.aliases.flatMap((path) => progress.files[path] ?? []);
  const reached = Math.max(0, ...records.map((record) => moveReached(record, file.hash) ?? record.after.move));
  return wholeMap({ ...maps, moves: maps.moves.filter(({ id }) => id > reached) });
}
