import { isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { unique } from "../../collections.ts";
import { hostOf } from "../../formats/address.ts";
import { readVirtualAddresses } from "../../formats/balancer.ts";
import { reachable } from "../../model/cluster-state.ts";
import { hasAddress, type Host } from "../../model/host.ts";
import { holdVips, releaseVips } from "../../operations/network/vips.ts";
import { type Stage, step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import type { PendingMove } from "./move.ts";

/** Its package puts a sample beside the real settings. */
export function keepalivedFiles({ files, units }: Host): string[] {
  const runs = units.keepalived?.active || units.keepalived?.enabled;
  return Object.entries(files).flatMap(([path, { content }]) =>
    runs && hostServiceOf(path)?.name === "keepalived" && !path.endsWith(".sample") ? content : [],
  );
}

export function virtualAddressesOf(host: Host): string[] {
  return keepalivedFiles(host).flatMap(readVirtualAddresses);
}

/** The hosts among which a virtual address may pass. */
function vipHosts({ cluster, vipMap }: PendingMove): string[] {
  return reachable(cluster)
    .filter(
      ({ node, host }) =>
        node.roles.includes("control-plane") ||
        virtualAddressesOf(host).length > 0 ||
        Object.keys(vipMap).some((address) => hasAddress(host, address)),
    )
    .map(({ node }) => node.name);
}

/** Keeps the old virtual addresses answering beside the new ones. */
export function holdOldVips(move: PendingMove): Stage {
  const addresses = Object.keys(move.vipMap);
  return addresses.length > 0
    ? [step(move.cluster, holdVips, { nodes: vipHosts(move), addresses, stopKeepalived: false })]
    : [];
}

/** Also lets go of what an interrupted run held. */
export function releaseOldVips(move: PendingMove, held: boolean): Stage {
  const retired = Object.keys(move.vipMap);
  const leftOver = Object.values(move.cluster.observed.network?.hosts ?? {}).some((host) => host.holdsAddresses);
  const purpose = retired.length > 0 ? `give up ${listOf(retired)}` : "hand the virtual addresses back to keepalived";
  const isDue = leftOver || (held && retired.length > 0);
  return isDue
    ? [step(move.cluster, releaseVips, { nodes: vipHosts(move), retired, owner: "ClusterHealth", purpose })]
    : [];
}

/** A network manager that takes up new settings removes a virtual address, and keepalived then gives it up. */
export function aroundVips(move: PendingMove, stages: readonly Stage[]): Stage[] {
  const { cluster, map, interfaceChanges, vipMap } = move;
  const dialled = hostOf(cluster.endpoint ?? "");
  const isFloating = isConfiguredIn(cluster.observed, dialled, "vip") || Object.values(vipMap).includes(dialled);
  const addresses = unique([
    ...interfaceChanges.flatMap(({ host }) => virtualAddressesOf(host)).map((address) => map[address] ?? address),
    ...(isFloating && !cluster.spec.nodes.some(({ address }) => address === dialled) ? [dialled] : []),
  ]);
  const nodes = vipHosts(move);
  if (addresses.length === 0 || !interfaceChanges.some(({ node }) => nodes.includes(node.name))) return [...stages];
  const purpose = `let ${listOf(addresses)} fail over again`;
  return [
    [step(cluster, holdVips, { nodes, addresses, stopKeepalived: true })],
    ...stages,
    [step(cluster, releaseVips, { nodes, retired: [], owner: "ClusterHealth", purpose })],
  ];
}
