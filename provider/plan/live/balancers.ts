import { movedFrom } from "../../analyze/addresses/moves.ts";
import { aliasesOfMasters, apiPort } from "../../analyze/files/balancers.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { uniqueBy } from "../../collections.ts";
import { type AddressMap, mapAddresses } from "../../formats/address.ts";
import { balancesPort, type Interim, isInterim, withInterim } from "../../formats/balancer.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Service } from "../../model/component.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { type UpdateBalancer, updateBalancer } from "../../operations/network/update-balancer.ts";
import { type Stage, type Step, step } from "../../operations/operation.ts";

/** A host's balancer in front of the API servers. Only one that reloads without dropping connections counts. */
export interface Balancer extends NodeWithHost {
  readonly paths: readonly string[];
  readonly reload: readonly Service[];
  /** The present addresses of the masters that it lists by name. */
  readonly names: Readonly<Record<string, string>>;
}

export function balancersOf(cluster: ClusterState): Balancer[] {
  return reachable(cluster).flatMap(({ node, host }) => {
    const places = managedFilesOn(host, cluster.distro, cluster.ledger.cluster).filter(
      ({ path, readers }) => hostServiceOf(path, host)?.kind === "balancer" && readers[0]?.reloads,
    );
    const listsMasters = places.some(({ path }) => balancesPort(host.files[path]?.content ?? "", apiPort(cluster)));
    const reload = uniqueBy(
      places.flatMap(({ readers }) => readers),
      ({ name }) => name,
    );
    if (!listsMasters) return [];
    const names = [...aliasesOfMasters({ cluster, node, host, path: "", nodeLists: true })].flatMap(
      ([master, aliases]) => {
        const address = movedFrom(cluster)[master] ?? cluster.spec.nodes.find(({ name }) => name === master)?.address;
        return aliases.map((alias) => [alias, address ?? ""] as const);
      },
    );
    return [{ node, host, reload, names: Object.fromEntries(names), paths: places.map(({ path }) => path) }];
  });
}

export function contentsOf({ host, paths }: Balancer): string[] {
  return paths.map((path) => host.files[path]?.content ?? "");
}

function balanceStep(
  cluster: ClusterState,
  { node, paths, reload }: Balancer,
  change: Pick<UpdateBalancer, "map" | "interim" | "purpose">,
): Step {
  return step(cluster, updateBalancer, { node: node.name, paths, reload, ...change });
}

export function interimStage(
  cluster: ClusterState,
  balancers: readonly Balancer[],
  interim: Interim,
  purpose: string,
): Stage {
  return balancers.map((balancer) =>
    balanceStep(cluster, balancer, { map: {}, interim: { ...interim, names: balancer.names }, purpose }),
  );
}

/** Also mends what an interrupted run left drained. `last` is how this run leaves them before. */
export function finalStage(
  cluster: ClusterState,
  balancers: readonly Balancer[],
  map: AddressMap,
  last?: Interim,
): Stage {
  const isDue = (original: string): boolean => {
    const content = last ? withInterim(original, last) : original;
    return isInterim(content) || mapAddresses(content, map) !== content;
  };
  return balancers
    .filter((balancer) => contentsOf(balancer).some(isDue))
    .map((balancer) => balanceStep(cluster, balancer, { map, purpose: "serve only at the new addresses" }));
}
