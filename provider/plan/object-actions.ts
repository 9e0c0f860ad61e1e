import type { ObjectChanges } from "../distros/distro.ts";
import type { AddressMap } from "../formats/address.ts";
import type { Following } from "./objects/follow.ts";

/** The steps that make objects in the API follow a change. */
export type ObjectAction =
  | {
      readonly kind: "rewrite-objects";
      readonly moves: readonly { readonly id: number; readonly map: AddressMap }[];
      readonly changes: ObjectChanges;
    }
  | ({ readonly kind: "follow-objects" } & Following)
  | { readonly kind: "restart-pods"; readonly addresses: readonly string[] };
