import { commonest, present } from "../../collections.ts";
import {
  addressesIn,
  type AddressMap,
  hostOf,
  isHostAddress,
  isLoopback,
  joinHostPort,
  mapAddresses,
  splitHostPort,
} from "../../formats/address.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import type { Ledger, Move } from "../../formats/ledger.ts";
import type { Addresses, Member } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { Layout } from "../../model/layout.ts";
import type { Observed } from "../../model/observed.ts";
import type { Problem } from "../../problem.ts";
import { type NodeSpec, type Spec, withRole } from "../../spec/spec.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { adminKubeconfigPath } from "../host/endpoints.ts";
import { hostServiceOf } from "../host/services.ts";
import { movesFor, openMoves } from "./moves.ts";

export function endpointOf(url: string): string {
  const { host = "", port = 443 } = splitHostPort(url) ?? {};
  return joinHostPort(host, port);
}

export function followMoves(endpoint: string, moves: readonly Pick<Move, "map" | "endpoint">[]): string {
  return moves.reduce((before, move) => {
    const mapped = mapAddresses(before, move.map);
    return mapped === move.endpoint?.from ? move.endpoint.to : mapped;
  }, endpoint);
}

/** What clients dial today, as if every recorded move had reached them. */
export function observedEndpoint(observed: Observed, ledger: Ledger, declared?: string): string | undefined {
  const dialled = (hosts: readonly Host[], pathOf: (host: Host) => string | undefined): string[] =>
    hosts.flatMap((host) => {
      const server = kubeconfigAt(host, pathOf(host))?.server;
      return server ? [followMoves(endpointOf(server), movesFor(ledger, host, pathOf(host) ?? ""))] : [];
    });
  const hosts = Object.values(observed.hosts);
  const published = observed.api?.configMaps.map(({ data }) => readKubeconfig(data?.kubeconfig ?? "")?.server) ?? [];
  const sources = [
    ledger.moves.every(({ finished }) => finished) ? present(published).map(endpointOf) : [],
    dialled(hosts, (host) => adminKubeconfigPath(host, ledger.cluster)),
    dialled(hosts, (host) => host.components.kubelet?.flags.kubeconfig),
    dialled(observed.snapshot?.hosts ?? [], adminKubeconfigPath),
    ledger.endpoint ? [followMoves(ledger.endpoint, openMoves(ledger))] : [],
    [...hosts, ...(observed.snapshot?.hosts ?? [])].flatMap((host) => {
      const noted = host.layout.endpointOn?.(host);
      return noted ? followMoves(noted.endpoint, movesFor(ledger, host, noted.path)) : [];
    }),
  ];
  const isShared = (endpoint: string): boolean => !isLoopback(hostOf(endpoint));
  const seen = sources.map((source) => source.filter(isShared)).find((source) => source.length > 0) ?? [];
  // After an attempt by hand, some masters may dial the new endpoint already.
  const isAbandoned = (endpoint: string): boolean =>
    endpoint !== declared &&
    !hosts.some(({ interfaces }) => interfaces.some(({ address }) => address === hostOf(endpoint)));
  return (declared && seen.find(isAbandoned)) || commonest(seen)[0];
}

export function isConfiguredIn(observed: Observed, address: string, kind?: "vip"): boolean {
  return Object.values(observed.hosts).some(({ files }) =>
    Object.entries(files).some(([path, { content }]) => {
      const service = hostServiceOf(path)?.kind ?? (path.includes("kube-vip") ? "vip" : undefined);
      return service && service === (kind ?? service) && addressesIn(content).includes(address);
    }),
  );
}

export function hasLocalBalancers({ hosts }: Observed, distro: Layout): boolean {
  return Object.values(hosts).some((host) => host.components["kube-apiserver"] && distro.localBalancer?.(host));
}

/** Where the nodes have balancers of their own, only administrators dial a master, and any master will do. */
export function heirToEndpoint(
  spec: Spec,
  observed: Observed,
  ledger: Ledger,
  distro: Layout,
  members: readonly Member[],
): string | undefined {
  const { host = "", port = 0 } = splitHostPort(observedEndpoint(observed, ledger) ?? "") ?? {};
  const masters = withRole(spec, "control-plane");
  // A worker's Node may report any address.
  const isAt = ({ name, address }: NodeSpec): boolean =>
    [
      address,
      ledger.nodes[name]?.address,
      ...members.flatMap(({ node, entry }) => (node?.name === name ? entry.peerUrls.map(hostOf) : [])),
      ...(observed.api?.nodes.find((node) => node.name === name && node.master)?.addresses ?? []),
    ].includes(host);
  const leaves = spec.nodes.some((node) => (node.absent || node.roles.length > 0) && isAt(node)) && !masters.some(isAt);
  const heir = masters.find(({ name }) => observed.hosts[name]?.components["kube-apiserver"]) ?? masters[0];
  return leaves && heir && hasLocalBalancers(observed, distro) ? joinHostPort(heir.address, port) : undefined;
}

export interface EndpointPlan {
  readonly endpoint?: string;
  /** The nodes' map, with a moved VIP or outside balancer added. */
  readonly map: AddressMap;
  readonly change?: Move["endpoint"];
  readonly refusals: readonly Problem[];
}

export function planEndpoint(spec: Spec, observed: Observed, ledger: Ledger, addresses: Addresses): EndpointPlan {
  const declared = spec.endpoint;
  const current = observedEndpoint(observed, ledger, declared);
  const followed = current && mapAddresses(current, addresses.map);
  if (!current || !followed || !declared || declared === followed) {
    return { endpoint: declared ?? followed, map: addresses.map, refusals: [] };
  }
  const [from, to] = [hostOf(current), hostOf(declared)];
  const newOwner = spec.nodes.find((node) => !node.absent && node.address === to);
  const refuse = (found: string, remedy: string): EndpointPlan => ({
    endpoint: followed,
    map: addresses.map,
    refusals: [{ found, remedy }],
  });
  if (declared === current && !newOwner) {
    return refuse(
      `kubemend:endpoint is ${declared}, but that machine has moved.`,
      `Set kubemend:endpoint: ${followed}`,
    );
  }
  const wasNode =
    from in addresses.map ||
    spec.nodes.some(({ name, address }) => address === from || ledger.nodes[name]?.address === from);
  const isVip = isConfiguredIn(observed, from, "vip");
  const moves =
    isHostAddress(from) &&
    isHostAddress(to) &&
    from !== to &&
    !wasNode &&
    !(newOwner && (isVip || newOwner.roles.length > 0));
  if (
    observed.endpointAnswers === false &&
    !(moves && isConfiguredIn(observed, from)) &&
    !newOwner?.roles.includes("control-plane")
  ) {
    return refuse(
      `Nothing answers the masters at the new endpoint ${declared}.`,
      "Start the balancer first, or correct kubemend:endpoint.",
    );
  }
  const map = moves ? { ...addresses.map, [from]: to } : addresses.map;
  const mapped = mapAddresses(current, map);
  return {
    endpoint: declared,
    map,
    change: mapped === declared ? undefined : { from: mapped, to: declared },
    refusals: [],
  };
}
