import { isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { unique } from "../../collections.ts";
import { hostOf } from "../../formats/address.ts";
import { readVirtualAddresses } from "../../formats/balancer.ts";
import { reachable } from "../../model/cluster-state.ts";
import { hasAddress, type HostFacts } from "../../model/host.ts";
import { listOf } from "../../problem.ts";
import { type Stage, step } from "../step.ts";
import type { PendingMove } from "./move.ts";

/** Its package puts a sample beside the real settings. */
export function keepalivedFiles({ files, units }: HostFacts): string[] {
  const runs = units.keepalived?.active || units.keepalived?.enabled;
  return Object.entries(files).flatMap(([path, { content }]) =>
    runs && hostServiceOf(path)?.name === "keepalived" && !path.endsWith(".sample") ? content : [],
  );
}

export function virtualAddressesOf(host: HostFacts): string[] {
  return keepalivedFiles(host).flatMap(readVirtualAddresses);
}

/** The hosts among which a virtual address may pass. */
function vipHosts({ situation, floating }: PendingMove): string[] {
  return reachable(situation)
    .filter(
      ({ node, host }) =>
        node.roles.includes("control-plane") ||
        virtualAddressesOf(host).length > 0 ||
        Object.keys(floating).some((address) => hasAddress(host, address)),
    )
    .map(({ node }) => node.name);
}

/** Keeps the old virtual addresses answering beside the new ones. */
export function holdOldVips(move: PendingMove): Stage {
  const addresses = Object.keys(move.floating);
  const action = { kind: "hold-vips", nodes: vipHosts(move), addresses, stopKeepalived: false } as const;
  return addresses.length > 0 ? [step(action, "ClusterHealth", `keep ${listOf(addresses)} on its present host`)] : [];
}

/** Also lets go of what an interrupted run held. */
export function releaseOldVips(move: PendingMove, held: boolean): Stage {
  const retired = Object.keys(move.floating);
  const leftOver = Object.values(move.situation.facts.network?.hosts ?? {}).some((host) => host.holdsAddresses);
  const text = retired.length > 0 ? `give up ${listOf(retired)}` : "hand the virtual addresses back to keepalived";
  const action = { kind: "release-vips", nodes: vipHosts(move), retired } as const;
  return leftOver || (held && retired.length > 0) ? [step(action, "ClusterHealth", text)] : [];
}

/** A network manager that takes up new settings removes a virtual address, and keepalived then gives it up. */
export function aroundVips(move: PendingMove, stages: readonly Stage[]): Stage[] {
  const { situation, map, relocations, floating } = move;
  const dialled = hostOf(situation.endpoint ?? "");
  const isFloating = isConfiguredIn(situation.facts, dialled, "vip") || Object.values(floating).includes(dialled);
  const addresses = unique([
    ...relocations.flatMap(({ host }) => virtualAddressesOf(host)).map((address) => map[address] ?? address),
    ...(isFloating && !situation.spec.nodes.some(({ address }) => address === dialled) ? [dialled] : []),
  ]);
  const nodes = vipHosts(move);
  if (addresses.length === 0 || !relocations.some(({ node }) => nodes.includes(node.name))) return [...stages];
  const names = listOf(addresses);
  return [
    [
      step(
        { kind: "hold-vips", nodes, addresses, stopKeepalived: true },
        "ClusterHealth",
        `keep ${names} on its present host, with no failover`,
      ),
    ],
    ...stages,
    [step({ kind: "release-vips", nodes, retired: [] }, "ClusterHealth", `let ${names} fail over again`)],
  ];
}
