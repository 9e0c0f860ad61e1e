import { addressesIn, mapAddresses } from "../../formats/address.ts";
import type { Change } from "../../formats/change.ts";
import { matchesAny } from "../../formats/paths.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { Problem } from "../../problem.ts";
import { endpointOf, followMoves } from "../addresses/endpoint.ts";
import { mapOf, movesFor } from "../addresses/moves.ts";
import { entriesIn } from "../host/certificates.ts";
import { USER_KUBECONFIGS } from "../host/services.ts";
import type { FileContext } from "./context.ts";

/** A user's kubeconfig that has other clusters beside this one. Only this one's entries in it are ours to change. */
export function isSharedKubeconfig(host: Host, path: string, cluster: string): boolean {
  if (!matchesAny(path, USER_KUBECONFIGS)) return false;
  const { ours, others } = entriesIn(host, path, cluster);
  return ours.length > 0 && others.length > 0;
}

export function entryChanges({ cluster: { ledger }, host, path }: FileContext): Change[] {
  const moves = movesFor(ledger, host, path);
  return entriesIn(host, path, ledger.cluster).ours.map(({ name, server }) => {
    const followed = followMoves(endpointOf(server), moves);
    const mapped = mapAddresses(server, mapOf(moves));
    return { kind: "server", cluster: name, url: endpointOf(mapped) === followed ? mapped : `https://${followed}` };
  });
}

export function sharedKubeconfigWarnings(cluster: ClusterState): Problem[] {
  const { ledger } = cluster;
  return reachable(cluster).flatMap(({ node, host }) =>
    Object.keys(host.files)
      .filter((path) => isSharedKubeconfig(host, path, ledger.cluster))
      .flatMap((path) =>
        entriesIn(host, path, ledger.cluster)
          .others.filter(({ server }) => addressesIn(server).some((one) => one in mapOf(movesFor(ledger, host, path))))
          .map(({ name }) => ({
            node: node.name,
            found: `the entry ${JSON.stringify(name)} in ${path} has an old address, but not this cluster's CA, so it stays.`,
          })),
      ),
  );
}
