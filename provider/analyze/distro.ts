import { present } from "../collections.ts";
import type { Host } from "../model/host.ts";
import type { KnownDistros, Layout } from "../model/layout.ts";
import type { Observed } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";

/** The masters decide. One that is half set up may show only the marks of the distribution that its own wraps. */
export function distroOf<Supported extends Layout>(
  hosts: readonly Host[],
  { supported, fallback }: KnownDistros<Supported>,
): Supported {
  const masters = hosts.filter(({ components }) => components["kube-apiserver"]);
  const names = (masters.length > 0 ? masters : hosts).map(({ distro }) => distro);
  return supported.find(({ name }) => names.includes(name)) ?? fallback;
}

/** The hosts that have a role, and those in a backup. One that only serves the cluster may run anything. */
export function hostsOfNodes({ nodes }: Spec, { hosts, snapshot }: Pick<Observed, "hosts" | "snapshot">): Host[] {
  const live = present(nodes.map(({ name, roles }) => (roles.length > 0 ? hosts[name] : undefined)));
  return [...live, ...(snapshot?.hosts ?? [])];
}

/** Why a cluster cannot be adopted, before any role is known. */
export function unsupportedCluster(hosts: readonly Host[]): Problem[] {
  const masters = hosts.filter(({ components }) => components["kube-apiserver"]);
  const nodes = masters.length > 0 ? masters : hosts.filter(({ distro }) => distro);
  return (nodes.length > 0 ? nodes : hosts).flatMap(({ name, unsupported }) =>
    unsupported ? { ...unsupported, node: name } : [],
  );
}
