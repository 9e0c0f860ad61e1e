import { isIPv6 } from "node:net";
import { isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { mapOf, movedFrom, openMoves } from "../../analyze/addresses/moves.ts";
import { analyze } from "../../analyze/analyze.ts";
import { openNodeChanges } from "../../analyze/nodes.ts";
import { CAUSES } from "../../diagnose/causes.ts";
import { diagnose } from "../../diagnose/diagnose.ts";
import { faultsAmong, type Finding } from "../../diagnose/finding.ts";
import { type AddressMap, hostOf, isHostAddress, parseAddress, sameNetwork } from "../../formats/address.ts";
import type { Readdressing } from "../../formats/network/format.ts";
import { settingsOf } from "../../formats/network/index.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { hasAddress, type NodeWithHost } from "../../model/host.ts";
import type { HostNetwork } from "../../model/network.ts";
import type { Installer } from "../installer.ts";

/** A host whose address changes. */
export interface AddressChange extends NodeWithHost {
  readonly old: string;
}

/** A mover whose interface kubemend changes. */
export interface InterfaceChange extends AddressChange {
  readonly change: Readdressing;
  readonly network: HostNetwork;
}

/** A change of addresses, as far as it still lies ahead. */
export interface PendingMove {
  readonly cluster: ClusterState;
  readonly map: AddressMap;
  readonly addressChanges: readonly AddressChange[];
  /** The movers that do not have their new address yet. */
  readonly waiting: readonly AddressChange[];
  /** Those of them whose new address another listed host still has. */
  readonly blocked: readonly AddressChange[];
  readonly interfaceChanges: readonly InterfaceChange[];
  /** Virtual addresses that change, and that a host still holds. */
  readonly vipMap: AddressMap;
  /** The cluster at its old addresses, if the hosts all have those, and what is wrong with it there. */
  readonly present?: { readonly cluster: ClusterState; readonly faults: readonly Finding[] };
  /** The cluster is healthy, or a run that began when it was has stopped part-way. */
  readonly fit: boolean;
  /** Why its masters cannot be moved one by one behind the clients' backs. */
  readonly obstacle?: string;
  readonly mode: "repair" | "live" | "next-boot";
}

function readdressing({ node, host, old }: AddressChange, network: HostNetwork): Readdressing | undefined {
  const own = (address: string): (typeof host.interfaces)[number] | undefined =>
    host.interfaces.find((one) => one.address === address);
  const from = own(old);
  if (!node.network || !from) return undefined;
  const { prefix, gateway: declared } = node.network;
  // An interrupted run has put the new gateway before the old one.
  const gateway = network.routes.findLast(
    (route) => route.destination === "default" && route.device === from.device && isIPv6(route.gateway) === isIPv6(old),
  )?.gateway;
  const device = node.network.interface ?? own(node.address)?.device ?? from.device;
  return {
    from: { ...from, gateway },
    to: { device, address: node.address, prefix, gateway: gateway && (declared ?? gateway) },
  };
}

function interfaceChangeOf({ observed }: ClusterState, addressChange: AddressChange): InterfaceChange[] {
  const network = observed.network?.hosts[addressChange.node.name];
  const change = network && readdressing(addressChange, network);
  if (!network || !change) return [];
  // Where the files give both addresses, the owner means to keep both.
  const isPermanent = [change.from, change.to].every((one) => settingsOf(network.files, one).length > 0);
  return isPermanent ? [] : [{ ...addressChange, change, network }];
}

/** The search for old addresses must neither list nor rewrite the network files that the move itself changes. */
function withoutNetworkFiles(cluster: ClusterState, interfaceChanges: readonly InterfaceChange[]): ClusterState {
  const { scan } = cluster.observed;
  if (!scan?.hosts) return cluster;
  const hosts = Object.entries(scan.hosts).map(([name, found]) => {
    const own = interfaceChanges.find(({ node }) => node.name === name);
    const paths = own ? settingsOf(own.network.files, own.change.from).map(({ path }) => path) : [];
    const files = found.files.filter(({ aliases }) => !aliases.some((path) => paths.includes(path)));
    return [name, { ...found, files }] as const;
  });
  return { ...cluster, observed: { ...cluster.observed, scan: { ...scan, hosts: Object.fromEntries(hosts) } } };
}

function atOldAddresses({ spec, observed }: ClusterState, addressChanges: readonly AddressChange[]): ClusterState {
  const nodes = spec.nodes.map((node) => {
    const address = addressChanges.find((addressChange) => addressChange.node === node)?.old;
    return address ? { ...node, address, previousAddress: undefined } : node;
  });
  return analyze({ ...spec, nodes, endpoint: undefined, moved: {} }, observed);
}

function obstacleIn({ membershipPlan }: ClusterState): string | undefined {
  const isNamed = membershipPlan.kept.some(({ entry }) => entry.peerUrls.some((url) => !parseAddress(hostOf(url))));
  return isNamed ? "etcd's members know each other by name, and a name has one address at a time" : undefined;
}

/** Whether a gateway can be reached from an address with this prefix. IPv6 routers go by link-local addresses. */
export function isOnLink(gateway: string, address: string, prefix: number): boolean {
  return sameNetwork(gateway, address, prefix) || (isIPv6(gateway) && isIPv6(address) && !isHostAddress(gateway));
}

export function analyzeMove(cluster: ClusterState, { unsupported }: Installer): PendingMove {
  const { spec, observed, membershipPlan, ledger, recorded } = cluster;
  const targets = reachable(cluster);
  const from = { ...movedFrom(cluster), ...observed.network?.foundAt };
  const addressChanges = targets.flatMap((target) => {
    const old = from[target.node.name];
    return old ? [{ ...target, old }] : [];
  });
  const isHeld = (address: string): boolean => targets.some(({ host }) => hasAddress(host, address));
  const waiting = addressChanges.filter(
    ({ node, host }) => observed.network?.foundAt[node.name] && !hasAddress(host, node.address),
  );
  const blocked = waiting.filter(({ node }) => isHeld(node.address));
  const map = mapOf(openMoves(ledger));
  const floating = Object.entries(map).filter(
    (pair) =>
      isHeld(pair[0]) &&
      !addressChanges.some(({ old }) => old === pair[0]) &&
      pair.some((address) => isConfiguredIn(observed, address, "vip")),
  );

  const isAhead =
    addressChanges.length + floating.length > 0 && addressChanges.every(({ host, old }) => hasAddress(host, old));
  const before = isAhead ? atOldAddresses(cluster, addressChanges) : undefined;
  const present = before && { cluster: before, faults: faultsAmong(diagnose(before, CAUSES)) };
  const { joined, left } = openNodeChanges(cluster);
  const resumes = ledger === recorded && Object.keys(map).length > 0 && joined.length + left.length === 0;
  const fit =
    membershipPlan.quorum &&
    !membershipPlan.newCluster &&
    Boolean(observed.api) &&
    (resumes || present?.faults.length === 0);
  const obstacle = unsupported.liveMove ?? obstacleIn(cluster);
  const isSwap = Object.values(map).some((address) => address in map) || blocked.length > 0;
  const staged = spec.networkAtNextBoot && waiting.some(({ node }) => node.network);
  const mode = staged ? "next-boot" : isAhead && fit && !obstacle && !isSwap ? "live" : "repair";
  const changing = staged || !fit || obstacle ? waiting : spec.networkAtNextBoot ? [] : addressChanges;
  const interfaceChanges =
    isSwap && !staged ? [] : changing.flatMap((addressChange) => interfaceChangeOf(cluster, addressChange));
  return {
    cluster: withoutNetworkFiles(cluster, interfaceChanges),
    map,
    addressChanges,
    waiting,
    blocked,
    interfaceChanges,
    vipMap: Object.fromEntries(floating),
    present,
    fit,
    obstacle,
    mode,
  };
}
