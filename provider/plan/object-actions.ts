import type { Following } from "../analyze/objects/rewrite.ts";
import type { SweepMaps } from "../analyze/scan/maps.ts";
import type { AddressMap } from "../formats/address.ts";
import type { ObjectChanges } from "../formats/stored-object.ts";

/** The steps that make objects in the API, and what the sweep found, follow a change. */
export type ObjectAction =
  | {
      readonly kind: "rewrite-objects";
      readonly moves: readonly { readonly id: number; readonly map: AddressMap }[];
      readonly changes: ObjectChanges;
      /** The readers restart even if nothing is rewritten. */
      readonly staleName: boolean;
    }
  | ({ readonly kind: "follow-objects" } & Following)
  | {
      readonly kind: "sweep-files";
      readonly node: string;
      readonly files: readonly { readonly path: string; readonly aliases: readonly string[] }[];
      readonly maps: SweepMaps;
    }
  | { readonly kind: "sweep-objects"; readonly places: readonly string[]; readonly maps: SweepMaps }
  | { readonly kind: "restart-pods"; readonly addresses: readonly string[] };
