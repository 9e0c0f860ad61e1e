import type { Files } from "../formats/network/format.ts";

export interface NetworkRoute {
  readonly destination: string;
  readonly gateway: string;
  readonly device: string;
}

export interface HostNetwork {
  /** The settings of the managers that are in use, and of those that kubemend cannot change. They may hold secrets. */
  readonly files: Files;
  readonly devices: readonly string[];
  /** Addresses from DHCP or autoconfiguration. */
  readonly leased: readonly string[];
  /** Only the static ones that have a gateway. */
  readonly routes: readonly NetworkRoute[];
  /** New addresses at which some machine on the link answers. */
  readonly taken: readonly string[];
  readonly undoPending: boolean;
  readonly holdsAddresses: boolean;
}

export interface NetworkState {
  /** By node, the former address at which it was found. */
  readonly foundAt: Readonly<Record<string, string>>;
  /** The nodes among those at whose declared address another machine answers. */
  readonly contested: readonly string[];
  /** Read only where an interface may change, or a move is under way. */
  readonly hosts: Readonly<Record<string, HostNetwork>>;
}
