import { present, unique } from "../../collections.ts";
import { isHostAddress } from "../../formats/address.ts";
import { isNamed, namesDialled, scanBackends } from "../../formats/backends.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { HOSTS_FILE, type HostsEntry, readHosts } from "../../formats/hosts-file.ts";
import type { RoleHolder } from "../../formats/ledger.ts";
import { listChange } from "../../formats/node-changes.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import { apiPortOf } from "../host/endpoints.ts";
import { hostServiceOf } from "../host/services.ts";
import { type FileContext, nodeChangesAt } from "./context.ts";
import { hostsFileChanges } from "./hosts.ts";

export function apiPort({ observed }: ClusterState): number {
  const masters = [...Object.values(observed.hosts), ...(observed.snapshot?.hosts ?? [])];
  return apiPortOf(masters.find(({ components }) => components["kube-apiserver"]));
}

/** The ports for which balancers list the masters. */
export function balancedPorts(cluster: ClusterState): number[] {
  return [apiPort(cluster), ...(cluster.distro.balancedPorts ?? [])];
}

/** The settings of a host's balancers, keepalived's among them. */
export function balancerFiles(host: Host): { path: string; content: string }[] {
  return Object.entries(host.files).flatMap(([path, { content }]) =>
    hostServiceOf(path, host)?.kind && !content.includes("\0") ? [{ path, content }] : [],
  );
}

/** The lines of /etc/hosts once it has followed. */
function comingHosts(context: FileContext): HostsEntry[] {
  const content = context.host.files[HOSTS_FILE]?.content ?? "";
  return readHosts(applyTextChanges(content, hostsFileChanges({ ...context, path: HOSTS_FILE })));
}

const firstLabel = (name: string): string => name.split(".", 1)[0] ?? "";

/** By master, present or former, the names that lead to it on this host. */
export function aliasesOfMasters(context: FileContext): Map<RoleHolder["name"], string[]> {
  const { cluster, host } = context;
  const ports = balancedPorts(cluster);
  const listed = unique(
    balancerFiles(host)
      .flatMap(({ content }) => scanBackends(content))
      .flatMap((backend) => (ports.some((port) => backend.ports.has(port)) ? backend.host : [])),
  );
  const used = listed.filter((one) => isNamed({ host: one }));
  if (used.length === 0) return new Map();
  const { nodeList, left } = nodeChangesAt({ ...context, nodeLists: true });
  const masters = [...nodeList, ...left].filter(({ role }) => role === "control-plane");
  const ownNames = ({ name }: RoleHolder): string[] =>
    present([name.toLowerCase(), cluster.observed.hosts[name]?.hostname]);
  const entries = [...readHosts(host.files[HOSTS_FILE]?.content ?? ""), ...comingHosts(context)];
  // A host's own name is often on loopback, which says nothing of whose it is.
  const addressOf = new Map(
    entries.flatMap(({ address, names }) =>
      isHostAddress(address) ? names.map((name) => [name, address] as const) : [],
    ),
  );
  const holderOf = (name: string): RoleHolder | undefined => {
    const there = masters.filter(({ address }) => address === addressOf.get(name));
    const isItsOwn = (one: RoleHolder): boolean => ownNames(one).map(firstLabel).includes(firstLabel(name));
    return masters.find((one) => ownNames(one).includes(name)) ?? there.find(isItsOwn) ?? there[0];
  };
  const known = Map.groupBy(unique([...used, ...addressOf.keys()]), holderOf);
  // DNS cannot be asked here. `m1.example.org` is taken for m1 only if nothing else in these lists could be m1.
  const guessed = (master: RoleHolder): string[] => {
    const certain = [master.address, ...(cluster.believed[master.name] ?? []), ...(known.get(master) ?? [])];
    const likely = used.filter(
      (name) => !addressOf.has(name) && ownNames(master).map(firstLabel).includes(firstLabel(name)),
    );
    return likely.length === 1 && !listed.some((one) => certain.includes(one)) ? likely : [];
  };
  return new Map(masters.map((master) => [master.name, [...(known.get(master) ?? []), ...guessed(master)]]));
}

/** Makes a file's lists of API servers follow the masters, whether they go by address or by name. */
export function backendChanges(context: FileContext): Change[] {
  const nodeChanges = nodeChangesAt(context);
  const change = listChange("control-plane", nodeChanges);
  const former = change.former ?? [];
  const content = context.host.files[context.path]?.content ?? "";
  if (change.add.length + former.length === 0 || scanBackends(content).length === 0) return [];
  const aliases = aliasesOfMasters(context);
  const namesOf = (machines: readonly string[]): string[] => machines.flatMap((name) => aliases.get(name) ?? []);
  const staying = nodeChanges.nodeList.filter(
    ({ role, address }) => role === "control-plane" && change.keep.includes(address),
  );
  const nodeList = {
    former,
    keep: [...change.keep, ...namesOf(staying.map(({ name }) => name))],
    drop: [...change.drop, ...namesOf(former)],
    add: change.add.map((machine) => ({ ...machine, aliases: namesOf([machine.name]) })),
  };
  return balancedPorts(context.cluster).map((port) => ({ kind: "backends", port, nodeList }));
}

/** A balancer does not start with a name that leads nowhere, so a leaver's line stays in /etc/hosts while one dials it. */
export function sparingDialledNames(context: FileContext, changes: readonly Change[]): Change[] {
  return changes.map((change) => {
    if (change.kind !== "list-hosts" || change.drop.length === 0 || context.path !== HOSTS_FILE) return change;
    const dialled = balancerFiles(context.host).flatMap(({ path, content }) =>
      namesDialled(applyTextChanges(content, backendChanges({ ...context, path }))),
    );
    const isDialled = (name: string): boolean => dialled.some((one) => `${one}.`.startsWith(`${name}.`));
    return { ...change, drop: change.drop.filter(({ names }) => !names.some(isDialled)) };
  });
}
