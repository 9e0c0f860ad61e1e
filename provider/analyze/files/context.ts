import { addressesIn, type AddressMap } from "../../formats/address.ts";
import type { NodeChanges } from "../../formats/node-changes.ts";
import type { Correction, ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { mapOf, movesAwaiting, movesFor } from "../addresses/moves.ts";
import { nodeChangesOf } from "../nodes.ts";

/** One file of one host. `nodeLists` is false until the joins are done, so that no list names a node too early. */
export interface FileContext {
  readonly cluster: ClusterState;
  readonly node: NodeSpec;
  readonly host: Host;
  readonly path: string;
  readonly nodeLists: boolean;
}

export function nodeChangesAt({ cluster, host, nodeLists }: FileContext): NodeChanges {
  return nodeChangesOf(cluster, nodeLists ? movesAwaiting(cluster.ledger, host.name) : []);
}

export function hasMoved({ cluster, node }: FileContext): boolean {
  return Object.values(mapOf(movesAwaiting(cluster.ledger, node.name))).includes(node.address);
}

/** The addresses that change in this file: by the moves that it has yet to follow, and by its own node's word. */
export function mapFor({ cluster, host, path }: Pick<FileContext, "cluster" | "host" | "path">): AddressMap {
  // The distribution sets --node-ip, in the step that restarts the kubelet.
  const isJustPinned = ({ old, pinnedIn }: Correction): boolean =>
    path === pinnedIn && addressesIn(host.files[path]?.content ?? "").filter((one) => one === old).length === 1;
  const own = (cluster.addresses.corrections[host.name] ?? []).filter(
    (one) => (one.only?.includes(path) ?? true) && !isJustPinned(one),
  );
  return {
    ...mapOf(movesFor(cluster.ledger, host, path)),
    ...Object.fromEntries(own.map(({ old, next }) => [old, next])),
  };
}
