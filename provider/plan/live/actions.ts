import type { AddressMap } from "../../formats/address.ts";
import type { Interim } from "../../formats/balancer.ts";
import type { Readdressing } from "../../formats/network/format.ts";
import type { Service } from "../../model/component.ts";

/** The steps that only a move of a working cluster takes. */
export type LiveAction =
  | {
      readonly kind: "add-addresses";
      readonly changes: Readonly<Record<string, Readdressing>>;
      /** What the hosts must reach on each other's new address, if they do on the old one. */
      readonly ports: readonly number[];
    }
  | {
      readonly kind: "balance";
      readonly node: string;
      readonly paths: readonly string[];
      readonly reload: readonly Service[];
      /** Without it, the files get their final form. */
      readonly interim?: Interim;
      readonly map: AddressMap;
    }
  | {
      readonly kind: "quiesce";
      readonly node: string;
      /** A virtual address through which clients dial this API server itself. */
      readonly vip?: string;
    }
  | { readonly kind: "hand-over"; readonly node: string }
  | {
      readonly kind: "hold-vips";
      readonly nodes: readonly string[];
      readonly addresses: readonly string[];
      readonly stopKeepalived: boolean;
    }
  | { readonly kind: "release-vips"; readonly nodes: readonly string[]; readonly retired: readonly string[] }
  | { readonly kind: "await-endpoint"; readonly node: string; readonly endpoint: string }
  | { readonly kind: "await-quiet"; readonly addresses: readonly string[] }
  | { readonly kind: "drop-address"; readonly node: string; readonly change: Readdressing }
  | { readonly kind: "stage-network"; readonly node: string; readonly change: Readdressing };
