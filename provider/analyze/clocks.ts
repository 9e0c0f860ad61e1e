import type { Clocks } from "../formats/signing.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";

function offsetsOf(hosts: readonly Host[]): number[] {
  return hosts.map(({ clockOffset }) => clockOffset).filter(Number.isFinite);
}

/** The cluster's time minus ours: the median over its masters and members, so that no single wrong clock decides. */
export function clusterOffset(hosts: readonly Host[]): number {
  const cores = hosts.filter(({ components }) => components.etcd ?? components["kube-apiserver"]);
  const offsets = offsetsOf(cores).sort((left, right) => left - right);
  // Of the two in the middle, the one that our own clock bears out.
  const [low = 0, high = 0] = [offsets[(offsets.length - 1) >> 1], offsets[offsets.length >> 1]];
  return Math.abs(low) < Math.abs(high) ? low : high;
}

/** The time by which the cluster judges a certificate. */
export function clusterTime({ now, hosts }: Pick<Observed, "now" | "hosts">): number {
  return now + clusterOffset(Object.values(hosts));
}

/** Our own clock counts too, since we verify the servers that we dial. */
export function clocksOf(hosts: readonly Host[]): Clocks {
  return { slowest: Math.min(0, ...offsetsOf(hosts)), fastest: Math.max(0, clusterOffset(hosts)) };
}
