import { isIPv6 } from "node:net";
import { present } from "../../collections.ts";
import { distroNamed } from "../../distros/index.ts";
import { addressesIn, hostOf, isHostAddress, sameNetwork } from "../../formats/address.ts";
import { hasFlag } from "../../formats/flags.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import type { Ledger } from "../../formats/ledger.ts";
import { isCore, type NodeSpec, type Spec } from "../../spec/spec.ts";
import { kubeconfigAt } from "../../survey/certificates.ts";
import { adminKubeconfigPath } from "../../survey/endpoints.ts";
import { type ComponentName, CONTROLLERS, type Facts, type HostFacts } from "../../survey/facts.ts";
import { isMereWorker } from "../../survey/workers.ts";
import { mapOf, movesFor } from "./pending.ts";
import { isHolder, type Seat } from "./seats.ts";

/** A place that says where a node is, read as if every recorded move had reached it. */
export interface Clue {
  readonly address: string;
  readonly place: string;
  /** A worker could have made it up. */
  readonly hearsay?: boolean;
}

export const OWN_ADDRESS_FLAGS: Partial<Record<ComponentName, readonly string[]>> = {
  etcd: ["initial-advertise-peer-urls", "listen-peer-urls", "advertise-client-urls", "listen-client-urls"],
  "kube-apiserver": ["advertise-address", "bind-address"],
  kubelet: ["node-ip"],
};

function cluesIn(ledger: Ledger, host: HostFacts, path: string, addresses: readonly string[], what = ""): Clue[] {
  const map = mapOf(movesFor(ledger, host, path));
  return addresses.map((address) => ({ address: map[address] ?? address, place: `${path} ${what}`.trim() }));
}

export function fileWithFlag(host: HostFacts, name: ComponentName, flag: string): string | undefined {
  return host.components[name]?.definition.findLast((path) => hasFlag(host.files[path]?.content ?? "", flag));
}

function componentClues(ledger: Ledger, host: HostFacts, name: ComponentName): Clue[] {
  const component = host.components[name];
  // Settings that are made afresh at every boot do not tell where the node was.
  if (!component?.definition.length) return [];
  const flags = (OWN_ADDRESS_FLAGS[name] ?? []).flatMap((flag) =>
    cluesIn(
      ledger,
      host,
      fileWithFlag(host, name, flag) ?? component.definition.at(-1) ?? "",
      addressesIn(component.flags[flag] ?? ""),
      `--${flag}`,
    ),
  );
  const [manifest = ""] = component.unit ? [] : component.definition;
  const probes = host.files[manifest]?.content.match(/^\s*(host|kubeadm\.kubernetes\.io\/\S*advertise\S*): .*/gm) ?? [];
  // A certificate that names several machines says nothing about which of them this one is.
  const peer = host.certificates.find(({ path }) => path === component.flags["peer-cert-file"]);
  const certified = peer?.names.filter(isHostAddress) ?? [];
  return [
    ...flags,
    ...cluesIn(ledger, host, manifest, addressesIn(probes.join(" ")), "probes"),
    ...(peer && certified.length === 1 ? cluesIn(ledger, host, peer.path, certified) : []),
  ];
}

function usable(node: NodeSpec, clues: readonly Clue[]): Clue[] {
  return clues.filter(({ address }) => isHostAddress(address) && isIPv6(address) === isIPv6(node.address));
}

function saidBy(node: NodeSpec, ledger: Ledger, clues: readonly Clue[]): Clue[] {
  const hearsay = isMereWorker(node, ledger);
  return clues.map((clue) => ({ ...clue, hearsay }));
}

/** While a move is under way, etcd and the API may or may not have followed it, so they say nothing. */
function isSettled(ledger: Ledger): boolean {
  return ledger.moves.every(({ finished }) => finished);
}

function storedClues(seat: Seat | undefined, ledger: Ledger): Clue[] {
  const urls = isSettled(ledger) ? (seat?.member.peerUrls ?? []) : [];
  return urls.map((url) => ({ address: hostOf(url), place: "etcd's member list" }));
}

/** What a node's own configuration says. This outweighs everything else. */
export function ownClues(node: NodeSpec, host: HostFacts | undefined, seat: Seat | undefined, ledger: Ledger): Clue[] {
  if (!host || node.roles.length === 0) return [];
  const kubernetes = usable(node, [
    ...componentClues(ledger, host, "kube-apiserver"),
    ...saidBy(node, ledger, componentClues(ledger, host, "kubelet")),
  ]);
  const etcd =
    seat && isHolder(seat) ? usable(node, [...componentClues(ledger, host, "etcd"), ...storedClues(seat, ledger)]) : [];
  // etcd may have been given an interface of its own on purpose.
  const apart = host.components["kube-apiserver"] && kubernetes.every(({ address }) => address === node.address);
  const isOwnInterface = ({ address }: Clue): boolean => host.interfaces.some((own) => own.address === address);
  return [...kubernetes, ...(apart ? etcd.filter((clue) => !isOwnInterface(clue)) : etcd)];
}

/** A hosts file may give a name an address on some other network on purpose, so only the masters' networks count. */
function hostsClues(node: NodeSpec, spec: Spec, facts: Facts, ledger: Ledger): Clue[] {
  const cores = present(spec.nodes.filter(isCore).map(({ name }) => facts.hosts[name]));
  const networks = spec.nodes.filter(isCore).flatMap(({ name, address }) => {
    const host = facts.hosts[name];
    const prefix = host?.interfaces.find((own) => own.address === address)?.prefix;
    const configured = host
      ? [...componentClues(ledger, host, "kube-apiserver"), ...componentClues(ledger, host, "etcd")]
      : [];
    return prefix ? [address, ...configured.map((clue) => clue.address)].map((base) => ({ base, prefix })) : [];
  });
  const own = facts.hosts[node.name];
  const aliases = own ? [own.hostname, ...(distroNamed(own.distro).aliases?.(own) ?? [])] : [];
  const names = [node.name.toLowerCase(), ...aliases].filter((name) => !name.startsWith("localhost"));
  return [...cores, ...present([own])]
    .flatMap((host) => {
      const entries = readHosts(host.files[HOSTS_FILE]?.content ?? "");
      const named = entries.filter((entry) => entry.names.some((name) => names.includes(name)));
      return named.flatMap((entry) => {
        const clues = cluesIn(ledger, host, HOSTS_FILE, [entry.address], `on ${host.name}`);
        return host !== own && entry.names.includes(node.name.toLowerCase()) ? clues : saidBy(node, ledger, clues);
      });
    })
    .filter(({ address }) => networks.some(({ base, prefix }) => sameNetwork(address, base, prefix)));
}

/** A master's controllers dial its own API server, unless they dial the endpoint. */
function controllerClues(host: HostFacts | undefined, facts: Facts, ledger: Ledger): Clue[] {
  const dialled = (one: HostFacts, path: string | undefined): string => hostOf(kubeconfigAt(one, path)?.server ?? "");
  const pathsOf = (one: HostFacts): string[] =>
    present(CONTROLLERS.map((name) => one.components[name]?.flags.kubeconfig));
  const shared = Object.values(facts.hosts).flatMap((other) =>
    [adminKubeconfigPath(other), ...(other === host ? [] : pathsOf(other))].map((path) => dialled(other, path)),
  );
  if (!host) return [];
  const own = pathsOf(host).filter((path) => !shared.includes(dialled(host, path)));
  return own.flatMap((path) => cluesIn(ledger, host, path, [dialled(host, path)]));
}

/** A kubelet's certificate that an installer signed names the address that the node had then. */
function kubeletClues(host: HostFacts | undefined, ledger: Ledger): Clue[] {
  if (!host) return [];
  return host.certificates
    .filter(({ commonName, authority }) => commonName === `system:node:${host.name}` && authority === ledger.cluster)
    .filter(({ path }) => host.components.kubelet?.files.includes(path))
    .map(({ path, names }) => cluesIn(ledger, host, path, names.filter(isHostAddress)))
    .flatMap((clues) => (clues.length === 1 ? clues : []));
}

/** What others remember of a node, most reliable first. */
export function outsideClues(node: NodeSpec, seat: Seat | undefined, spec: Spec, facts: Facts, ledger: Ledger): Clue[] {
  const { name, previousAddress = "" } = node;
  const host = facts.hosts[name];
  const saved = facts.snapshot?.hosts.find((one) => one.name === name && !ledger.nodes[name]);
  const spent = ledger.moves.some(({ map }) => previousAddress in map);
  const reported = isSettled(ledger) ? (facts.api?.nodes.find((one) => one.name === name)?.addresses ?? []) : [];
  // An address that the host still has is a second interface, not a former address.
  const isFormer = ({ address }: Clue): boolean =>
    address !== node.login.host && !host?.interfaces.some((own) => own.address === address && address !== node.address);
  return usable(node, [
    ...(spent ? [] : [{ address: previousAddress, place: "previousAddress" }]),
    { address: ledger.nodes[name]?.address ?? "", place: "kubemend's ledger" },
    ...[
      ...(saved ? [...componentClues(ledger, saved, "kube-apiserver"), ...componentClues(ledger, saved, "etcd")] : []),
      ...storedClues(seat, ledger),
      ...saidBy(
        node,
        ledger,
        reported.filter((address) => address !== node.address).map((address) => ({ address, place: "its Node" })),
      ),
      ...kubeletClues(host, ledger),
      ...hostsClues(node, spec, facts, ledger),
      ...saidBy(node, ledger, controllerClues(host, facts, ledger)),
    ].filter(isFormer),
  ]);
}
