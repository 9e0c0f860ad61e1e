import { isIPv6 } from "node:net";
import { isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { mapOf, movedFrom, openMoves } from "../../analyze/addresses/moves.ts";
import { understand } from "../../analyze/analyze.ts";
import { openTurnover } from "../../analyze/nodes.ts";
import { CAUSES } from "../../diagnose/causes.ts";
import { diagnose, faultsAmong, type Finding } from "../../diagnose/finding.ts";
import { type AddressMap, hostOf, isHostAddress, parseAddress, sameNetwork } from "../../formats/address.ts";
import type { Readdressing } from "../../formats/network/format.ts";
import { settingsOf } from "../../formats/network/index.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { hasAddress, type Site } from "../../model/host.ts";
import type { HostNetwork } from "../../model/network.ts";
import type { Installer } from "../installer.ts";

/** A host whose address changes. */
export interface Mover extends Site {
  readonly old: string;
}

/** A mover whose interface kubemend changes. */
export interface Relocation extends Mover {
  readonly change: Readdressing;
  readonly network: HostNetwork;
}

/** A change of addresses, as far as it still lies ahead. */
export interface PendingMove {
  readonly situation: Situation;
  readonly map: AddressMap;
  readonly movers: readonly Mover[];
  /** The movers that do not have their new address yet. */
  readonly waiting: readonly Mover[];
  /** Those of them whose new address another listed host still has. */
  readonly blocked: readonly Mover[];
  readonly relocations: readonly Relocation[];
  /** Virtual addresses that change, and that a host still holds. */
  readonly floating: AddressMap;
  /** The cluster at its old addresses, if the hosts all have those, and what is wrong with it there. */
  readonly present?: { readonly situation: Situation; readonly faults: readonly Finding[] };
  /** The cluster is healthy, or a run that began when it was has stopped part-way. */
  readonly fit: boolean;
  /** Why its masters cannot be moved one by one behind the clients' backs. */
  readonly obstacle?: string;
  readonly mode: "repair" | "live" | "next-boot";
}

function readdressing({ node, host, old }: Mover, network: HostNetwork): Readdressing | undefined {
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

function relocationOf({ facts }: Situation, mover: Mover): Relocation[] {
  const network = facts.network?.hosts[mover.node.name];
  const change = network && readdressing(mover, network);
  if (!network || !change) return [];
  // Where the files give both addresses, the owner means to keep both.
  const isPermanent = [change.from, change.to].every((one) => settingsOf(network.files, one).length > 0);
  return isPermanent ? [] : [{ ...mover, change, network }];
}

/** The sweep must neither list nor rewrite the files that a relocation sees to. */
function withoutNetworkFiles(situation: Situation, relocations: readonly Relocation[]): Situation {
  const { sweep } = situation.facts;
  if (!sweep?.hosts) return situation;
  const hosts = Object.entries(sweep.hosts).map(([name, found]) => {
    const own = relocations.find(({ node }) => node.name === name);
    const paths = own ? settingsOf(own.network.files, own.change.from).map(({ path }) => path) : [];
    const files = found.files.filter(({ aliases }) => !aliases.some((path) => paths.includes(path)));
    return [name, { ...found, files }] as const;
  });
  return { ...situation, facts: { ...situation.facts, sweep: { ...sweep, hosts: Object.fromEntries(hosts) } } };
}

function atOldAddresses({ spec, facts }: Situation, movers: readonly Mover[]): Situation {
  const nodes = spec.nodes.map((node) => {
    const address = movers.find((mover) => mover.node === node)?.old;
    return address ? { ...node, address, previousAddress: undefined } : node;
  });
  return understand({ ...spec, nodes, endpoint: undefined, moved: {} }, facts);
}

function obstacleIn({ course }: Situation): string | undefined {
  const isNamed = course.kept.some(({ member }) => member.peerUrls.some((url) => !parseAddress(hostOf(url))));
  return isNamed ? "etcd's members know each other by name, and a name has one address at a time" : undefined;
}

/** Whether a gateway can be reached from an address with this prefix. IPv6 routers go by link-local addresses. */
export function isOnLink(gateway: string, address: string, prefix: number): boolean {
  return sameNetwork(gateway, address, prefix) || (isIPv6(gateway) && isIPv6(address) && !isHostAddress(gateway));
}

export function understandMove(situation: Situation, { unsupported }: Installer): PendingMove {
  const { spec, facts, course, ledger, recorded } = situation;
  const sites = reachable(situation);
  const from = { ...movedFrom(situation), ...facts.network?.foundAt };
  const movers = sites.flatMap((site) => {
    const old = from[site.node.name];
    return old ? [{ ...site, old }] : [];
  });
  const isHeld = (address: string): boolean => sites.some(({ host }) => hasAddress(host, address));
  const waiting = movers.filter(
    ({ node, host }) => facts.network?.foundAt[node.name] && !hasAddress(host, node.address),
  );
  const blocked = waiting.filter(({ node }) => isHeld(node.address));
  const map = mapOf(openMoves(ledger));
  const floating = Object.entries(map).filter(
    (pair) =>
      isHeld(pair[0]) &&
      !movers.some(({ old }) => old === pair[0]) &&
      pair.some((address) => isConfiguredIn(facts, address, "vip")),
  );

  const isAhead = movers.length + floating.length > 0 && movers.every(({ host, old }) => hasAddress(host, old));
  const before = isAhead ? atOldAddresses(situation, movers) : undefined;
  const present = before && { situation: before, faults: faultsAmong(diagnose(before, CAUSES)) };
  const { joined, left } = openTurnover(situation);
  const resumes = ledger === recorded && Object.keys(map).length > 0 && joined.length + left.length === 0;
  const fit = course.quorum && !course.refound && Boolean(facts.api) && (resumes || present?.faults.length === 0);
  const obstacle = unsupported.liveMove ?? obstacleIn(situation);
  const isSwap = Object.values(map).some((address) => address in map) || blocked.length > 0;
  const staged = spec.networkAtNextBoot && waiting.some(({ node }) => node.network);
  const mode = staged ? "next-boot" : isAhead && fit && !obstacle && !isSwap ? "live" : "repair";
  const changing = staged || !fit || obstacle ? waiting : spec.networkAtNextBoot ? [] : movers;
  const relocations = isSwap && !staged ? [] : changing.flatMap((mover) => relocationOf(situation, mover));
  return {
    situation: withoutNetworkFiles(situation, relocations),
    map,
    movers,
    waiting,
    blocked,
    relocations,
    floating: Object.fromEntries(floating),
    present,
    fit,
    obstacle,
    mode,
  };
}
