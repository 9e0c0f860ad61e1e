import { addressesIn, type AddressMap } from "../../formats/address.ts";
import type { Turnover } from "../../formats/roster.ts";
import type { Correction, Situation } from "../../model/cluster-state.ts";
import type { HostFacts } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { mapOf, movesAwaiting, movesFor } from "../addresses/moves.ts";
import { turnoverOf } from "../nodes.ts";

/** One file of one host. `rosters` is false until the joins are done, so that no list names a node too early. */
export interface FileContext {
  readonly situation: Situation;
  readonly node: NodeSpec;
  readonly host: HostFacts;
  readonly path: string;
  readonly rosters: boolean;
}

export function turnoverAt({ situation, host, rosters }: FileContext): Turnover {
  return turnoverOf(situation, rosters ? movesAwaiting(situation.ledger, host.name) : []);
}

export function hasMoved({ situation, node }: FileContext): boolean {
  return Object.values(mapOf(movesAwaiting(situation.ledger, node.name))).includes(node.address);
}

/** The addresses that change in this file: by the moves that it has yet to follow, and by its own node's word. */
export function mapFor({ situation, host, path }: Pick<FileContext, "situation" | "host" | "path">): AddressMap {
  // The distribution sets --node-ip, in the step that restarts the kubelet.
  const isJustPinned = ({ old, pinnedIn }: Correction): boolean =>
    path === pinnedIn && addressesIn(host.files[path]?.content ?? "").filter((one) => one === old).length === 1;
  const own = (situation.addresses.corrections[host.name] ?? []).filter(
    (one) => (one.only?.includes(path) ?? true) && !isJustPinned(one),
  );
  return {
    ...mapOf(movesFor(situation.ledger, host, path)),
    ...Object.fromEntries(own.map(({ old, next }) => [old, next])),
  };
}
