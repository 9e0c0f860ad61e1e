import { isIPv6 } from "node:net";
import { present } from "../../collections.ts";
import { addressesIn, hostOf, isHostAddress, isPrivate, sameNetwork } from "../../formats/address.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import type { Ledger } from "../../formats/ledger.ts";
import { readYaml } from "../../formats/text.ts";
import { hasData, type Member } from "../../model/cluster-state.ts";
import { type ComponentName, CONTROLLERS } from "../../model/component.ts";
import { fileWithFlag, type Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import { isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../../spec/spec.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { adminKubeconfigPath } from "../host/endpoints.ts";
import { isMereWorker } from "../workers.ts";
import { mapOf, movesFor } from "./moves.ts";

/** What kind of place a clue is from, which decides what it can prove. */
export type Source =
  /** The stack, the ledger or an interface says that the host had the address. */
  | "recorded"
  /** A server binds it, which takes an interface with that address. */
  | "bound"
  /** Others are told to dial it. It may be in front of the host. */
  | "advertised"
  | "node-ip"
  | "member"
  | "node"
  | "probe"
  | "certificate"
  | "kubeconfig"
  | "hosts";

/** A place that says where a node is, read as if every recorded move had reached it. */
export interface Clue {
  readonly address: string;
  readonly source: Source;
  readonly place: string;
  /** The file that holds it. */
  readonly path?: string;
  /** For a line in a hosts file: the host that has it. */
  readonly on?: string;
  /** A worker could have made it up. */
  readonly hearsay?: boolean;
}

export const OWN_ADDRESS_FLAGS: Partial<Record<ComponentName, readonly string[]>> = {
  etcd: ["initial-advertise-peer-urls", "listen-peer-urls", "advertise-client-urls", "listen-client-urls"],
  "kube-apiserver": ["advertise-address", "bind-address"],
  kubelet: ["node-ip"],
};

function cluesIn(
  ledger: Ledger,
  host: Host,
  { source, path, what = "" }: { source: Source; path: string; what?: string },
  addresses: readonly string[],
): Clue[] {
  const map = mapOf(movesFor(ledger, host, path));
  return addresses.map((address) => ({
    address: map[address] ?? address,
    source,
    path,
    place: `${path} ${what}`.trim(),
  }));
}

function componentClues(ledger: Ledger, host: Host, name: ComponentName): Clue[] {
  const component = host.components[name];
  // Settings that are made afresh at every boot do not tell where the node was.
  if (!component?.definition.length) return [];
  const flags = (OWN_ADDRESS_FLAGS[name] ?? []).flatMap((flag) =>
    cluesIn(
      ledger,
      host,
      {
        source: flag === "node-ip" ? flag : flag.includes("advertise") ? "advertised" : "bound",
        path: fileWithFlag(host, name, flag) ?? component.definition.at(-1) ?? "",
        what: `--${flag}`,
      },
      addressesIn(component.flags[flag] ?? ""),
    ),
  );
  const [manifest = ""] = component.unit ? [] : component.definition;
  const probes = host.files[manifest]?.content.match(/^ *(host|kubeadm\.kubernetes\.io\/\S*advertise\S*): .*/gm) ?? [];
  // A certificate that names several machines says nothing about which of them this one is.
  const peer = host.certificates.find(({ path }) => path === component.flags["peer-cert-file"]);
  const certified = peer?.names.filter(isHostAddress) ?? [];
  return [
    ...flags,
    ...cluesIn(ledger, host, { source: "probe", path: manifest, what: "probes" }, addressesIn(probes.join("\n"))),
    ...(peer && certified.length === 1
      ? cluesIn(ledger, host, { source: "certificate", path: peer.path }, certified)
      : []),
  ];
}

/** The kubelet may listen on another interface on purpose, but not on one that its `--node-ip` is about to leave. */
function listenerClues(ledger: Ledger, host: Host): Clue[] {
  const flags = host.components.kubelet?.flags ?? {};
  const { config = "", "node-ip": nodeIp = "" } = flags;
  const settings = readYaml<Record<string, unknown>>(host.files[config]?.content ?? "") ?? {};
  const listeners = Object.entries({ address: "address", "healthz-bind-address": "healthzBindAddress" });
  return listeners.flatMap(([flag, key]) => {
    const [path, what, value] =
      flag in flags
        ? [fileWithFlag(host, "kubelet", flag) ?? "", `--${flag}`, flags[flag]]
        : [config, key, settings[key]];
    const addresses = addressesIn(String(value)).filter(
      (address) => addressesIn(nodeIp).includes(address) || !host.interfaces.some((own) => own.address === address),
    );
    return cluesIn(ledger, host, { source: "bound", path, what }, addresses);
  });
}

function usable(node: NodeSpec, clues: readonly Clue[]): Clue[] {
  return clues.filter(({ address }) => isHostAddress(address) && isIPv6(address) === isIPv6(node.address));
}

function saidBy(node: NodeSpec, ledger: Ledger, clues: readonly Clue[]): Clue[] {
  const hearsay = isMereWorker(node, ledger);
  return clues.map((clue) => ({ ...clue, hearsay }));
}

/** Whether an address is of the kind by which a node is reached from outside its own network. */
export function isPublicFor(address: string, node: NodeSpec): boolean {
  return address === node.login.host || (isPrivate(node.address) && !isPrivate(address));
}

/** While a move is under way, etcd and the API may or may not have followed it, so they say nothing. */
function isSettled(ledger: Ledger): boolean {
  return ledger.moves.every(({ finished }) => finished);
}

function storedClues(member: Member | undefined, ledger: Ledger): Clue[] {
  const urls = isSettled(ledger) ? (member?.entry.peerUrls ?? []) : [];
  return urls.map((url) => ({ address: hostOf(url), source: "member", place: "etcd's member list" }));
}

/** What a node's own configuration says. */
export function ownClues(node: NodeSpec, host: Host | undefined, member: Member | undefined, ledger: Ledger): Clue[] {
  if (!host || node.roles.length === 0) return [];
  const kubernetes = usable(node, [
    ...componentClues(ledger, host, "kube-apiserver"),
    ...saidBy(node, ledger, [...componentClues(ledger, host, "kubelet"), ...listenerClues(ledger, host)]),
  ]);
  const etcd =
    member && hasData(member)
      ? usable(node, [...componentClues(ledger, host, "etcd"), ...storedClues(member, ledger)])
      : [];
  // etcd may have been given an interface of its own on purpose.
  const isOwnInterface = ({ address }: Clue): boolean => host.interfaces.some((own) => own.address === address);
  const isInPlace = (clue: Clue): boolean =>
    clue.address === node.address || (isPublicFor(clue.address, node) && !isOwnInterface(clue));
  const apart = host.components["kube-apiserver"] && kubernetes.every(isInPlace);
  return [...kubernetes, ...(apart ? etcd.filter((clue) => !isOwnInterface(clue)) : etcd)];
}

export interface Network {
  readonly base: string;
  readonly prefix: number;
  /** Whether a master is or was on it for certain. */
  readonly bound: boolean;
}

/** The networks of the masters' addresses, as declared and as configured. */
export function coreNetworks(spec: Spec, observed: Observed, ledger: Ledger): Network[] {
  return spec.nodes.filter(isControlPlaneOrEtcd).flatMap(({ name, address }) => {
    const host = observed.hosts[name];
    const prefix = host?.interfaces.find((own) => own.address === address)?.prefix;
    if (!host || !prefix) return [];
    const configured = [...componentClues(ledger, host, "kube-apiserver"), ...componentClues(ledger, host, "etcd")];
    return [
      { base: address, prefix, bound: true },
      ...configured.map((clue) => ({ base: clue.address, prefix, bound: clue.source === "bound" })),
    ];
  });
}

/** A hosts file may give a name an address on some other network on purpose, so only the masters' networks count. */
function hostsClues(node: NodeSpec, spec: Spec, observed: Observed, ledger: Ledger): Clue[] {
  const cores = present(spec.nodes.filter(isControlPlaneOrEtcd).map(({ name }) => observed.hosts[name]));
  const networks = coreNetworks(spec, observed, ledger);
  const own = observed.hosts[node.name];
  const aliases = own ? [own.hostname, ...(own.layout.aliases?.(own) ?? [])] : [];
  const names = [node.name.toLowerCase(), ...aliases].filter((name) => !name.startsWith("localhost"));
  return [...cores, ...present([own])]
    .flatMap((host) => {
      const entries = readHosts(host.files[HOSTS_FILE]?.content ?? "");
      // A host that was installed after a move knows the present addresses, and nothing of what the cluster believes.
      const counts = (address: string): boolean => host === own || Boolean(host.cluster) || address !== node.address;
      const named = entries.filter(
        (entry) => counts(entry.address) && entry.names.some((name) => names.includes(name)),
      );
      return named.flatMap((entry) => {
        const clues = cluesIn(ledger, host, { source: "hosts", path: HOSTS_FILE, what: `on ${host.name}` }, [
          entry.address,
        ]).map((clue) => ({ ...clue, on: host.name }));
        return host !== own && entry.names.includes(node.name.toLowerCase()) ? clues : saidBy(node, ledger, clues);
      });
    })
    .filter(({ address }) => networks.some(({ base, prefix }) => sameNetwork(address, base, prefix)));
}

/** A master's controllers dial its own API server, unless they dial the endpoint. */
function controllerClues(host: Host | undefined, observed: Observed, ledger: Ledger): Clue[] {
  const dialled = (one: Host, path: string | undefined): string => hostOf(kubeconfigAt(one, path)?.server ?? "");
  const pathsOf = (one: Host): string[] => present(CONTROLLERS.map((name) => one.components[name]?.flags.kubeconfig));
  const shared = Object.values(observed.hosts).flatMap((other) =>
    [adminKubeconfigPath(other), ...(other === host ? [] : pathsOf(other))].map((path) => dialled(other, path)),
  );
  if (!host) return [];
  const own = pathsOf(host).filter((path) => !shared.includes(dialled(host, path)));
  return own.flatMap((path) => cluesIn(ledger, host, { source: "kubeconfig", path }, [dialled(host, path)]));
}

/** A kubelet's certificate that an installer signed names the address that the node had then. */
function kubeletClues(host: Host | undefined, ledger: Ledger): Clue[] {
  if (!host) return [];
  return host.certificates
    .filter(({ commonName, authority }) => commonName === `system:node:${host.name}` && authority === ledger.cluster)
    .filter(({ path }) => host.components.kubelet?.files.includes(path))
    .map(({ path, names }) => cluesIn(ledger, host, { source: "certificate", path }, names.filter(isHostAddress)))
    .flatMap((clues) => (clues.length === 1 ? clues : []));
}

/** What others remember of a node, most reliable first. */
export function outsideClues(
  node: NodeSpec,
  member: Member | undefined,
  spec: Spec,
  observed: Observed,
  ledger: Ledger,
): Clue[] {
  const { name, previousAddress = "" } = node;
  const host = observed.hosts[name];
  const saved = observed.snapshot?.hosts.find((one) => one.name === name && !ledger.nodes[name]);
  const spent = ledger.moves.some(({ map }) => previousAddress in map);
  const reported = isSettled(ledger) ? (observed.api?.nodes.find((one) => one.name === name)?.addresses ?? []) : [];
  // An address that the host still has is a second interface, not a former address.
  const isFormer = ({ address }: Clue): boolean =>
    address !== node.login.host && !host?.interfaces.some((own) => own.address === address && address !== node.address);
  return usable(node, [
    ...(spent ? [] : [{ address: previousAddress, source: "recorded", place: "previousAddress" } as const]),
    { address: ledger.nodes[name]?.address ?? "", source: "recorded", place: "kubemend's ledger" },
    ...[
      ...(saved ? [...componentClues(ledger, saved, "kube-apiserver"), ...componentClues(ledger, saved, "etcd")] : []),
      ...storedClues(member, ledger),
      ...saidBy(
        node,
        ledger,
        reported.map((address) => ({ address, source: "node", place: "its Node" })),
      ),
      ...kubeletClues(host, ledger),
      ...hostsClues(node, spec, observed, ledger),
      ...saidBy(node, ledger, controllerClues(host, observed, ledger)),
    ].filter(isFormer),
  ]);
}
