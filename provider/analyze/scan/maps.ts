import type { AddressMap } from "../../formats/address.ts";
import { type Move, moveReached, type Progress } from "../../formats/ledger.ts";
import type { KubeObject } from "../../formats/objects/kinds.ts";
import { SWEPT_ANNOTATION } from "../../formats/objects/swept.ts";
import { movesDue } from "../../formats/stored-object.ts";
import type { Situation } from "../../model/cluster-state.ts";
import type { SweptFile } from "../../model/scan.ts";
import { mapOf } from "../addresses/moves.ts";
import { abandonedAddresses } from "../objects/moves.ts";

export interface SweepMaps {
  /** May be applied any number of times. */
  readonly abandoned: AddressMap;
  /** May give an old address to another machine, so each is applied once. */
  readonly moves: readonly Pick<Move, "id" | "map">[];
}

/** For the API or, given its name, for a host, which may have been off during a move. */
export function sweepMapsOf(situation: Situation, host = ""): SweepMaps {
  const open = situation.ledger.moves.filter(({ finished, waiting }) => !finished || waiting.includes(host));
  const own = (situation.addresses.corrections[host] ?? []).flatMap(({ old, next, only }) =>
    only ? [] : [[old, next] as const],
  );
  return {
    abandoned: { ...Object.fromEntries(own), ...abandonedAddresses(situation) },
    moves: open.map(({ id, map }) => ({ id, map })),
  };
}

export function wholeMap({ abandoned, moves }: SweepMaps): AddressMap {
  return { ...abandoned, ...mapOf(moves) };
}

export function mapForObject(maps: SweepMaps, object: KubeObject): AddressMap {
  return wholeMap({ ...maps, moves: movesDue(object, maps.moves, SWEPT_ANNOTATION) });
}

/** A file that someone has changed since it was rewritten counts as rewritten. */
export function mapForFile(maps: SweepMaps, progress: Progress, file: Pick<SweptFile, "aliases" | "hash">): AddressMap {
  const records = file.aliases.flatMap((path) => progress.files[path] ?? []);
  const reached = Math.max(0, ...records.map((record) => moveReached(record, file.hash) ?? record.after.move));
  return wholeMap({ ...maps, moves: maps.moves.filter(({ id }) => id > reached) });
}
