import { present, sameItems, unique } from "../../collections.ts";
import { hostServiceOf } from "../../distros/host-services.ts";
import { hostOf, isHostAddress, mapAddresses, mapWithin } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { followNames, followUrls, rosterChange, type Turnover } from "../../formats/roster.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { kubeconfigAt } from "../../survey/certificates.ts";
import { apiPortOf } from "../../survey/endpoints.ts";
import type { CertificateFacts, HostFacts } from "../../survey/facts.ts";
import { endpointOf, followMoves } from "../situation/endpoint.ts";
import { fileWithFlag } from "../situation/evidence.ts";
import { mapOf, movesAwaiting, movesFor } from "../situation/pending.ts";
import { nodeObject, type Situation, turnoverOf } from "../situation/situation.ts";

export const EXPIRY_WARNING_DAYS = 30;

/** One file of one host. `rosters` is false until the joins are done, so that no list names a node too early. */
export interface FileContext {
  readonly situation: Situation;
  readonly node: NodeSpec;
  readonly host: HostFacts;
  readonly path: string;
  readonly rosters: boolean;
}

export function daysLeft({ notAfter }: { notAfter: number }, now: number): number {
  return Math.floor((notAfter - now) / 86_400_000);
}

export function apiPort({ facts }: Situation): number {
  const masters = [...Object.values(facts.hosts), ...(facts.snapshot?.hosts ?? [])];
  return apiPortOf(masters.find(({ components }) => components["kube-apiserver"]));
}

function turnoverAt({ situation, host, rosters }: FileContext): Turnover {
  return turnoverOf(situation, rosters ? movesAwaiting(situation.ledger, host.name) : []);
}

function hasMoved({ situation, node }: FileContext): boolean {
  return Object.values(mapOf(movesAwaiting(situation.ledger, node.name))).includes(node.address);
}

/** The names that a certificate should have. */
export function wantedNames(context: FileContext, certificate: CertificateFacts): string[] {
  const { situation, node, host, path } = context;
  const map = mapOf(movesFor(situation.ledger, host, path));
  // While the host has its old address too, that may be the source address that its peers see.
  const kept = certificate.names.filter(
    (name) => host.interfaces.some(({ address }) => address === name) && map[name] === node.address,
  );
  const names = unique([...certificate.names.map((name) => map[name] ?? name), ...kept]);
  const { etcd, "kube-apiserver": apiServer } = host.components;
  if (path === apiServer?.flags["tls-cert-file"]) {
    const endpoint = situation.endpoint && hostOf(situation.endpoint);
    const moves = movesAwaiting(situation.ledger, host.name);
    const endpointMoved = moves.some((move) => move.endpoint ?? Object.values(move.map).includes(endpoint ?? ""));
    const own = present([hasMoved(context) ? node.address : undefined, endpointMoved ? endpoint : undefined]);
    return unique([...followNames(names, "control-plane", turnoverAt(context), endpoint), ...own]);
  }
  if (path === etcd?.flags["cert-file"] || path === etcd?.flags["peer-cert-file"]) {
    const needsOwn = hasMoved(context) && names.some(isHostAddress);
    return unique([...followNames(names, "etcd", turnoverAt(context)), ...(needsOwn ? [node.address] : [])]);
  }
  return names;
}

function certificateChanges(context: FileContext): Change[] {
  const { situation, host, path } = context;
  const certificate = host.certificates.find((one) => one.path === path);
  if (!certificate) return [];
  const names = wantedNames(context, certificate);
  const due = daysLeft(certificate, situation.facts.now) < (situation.spec.renewCertificates ? EXPIRY_WARNING_DAYS : 0);
  if (!due && sameItems(names, certificate.names)) return [];
  return [{ kind: "sign", authority: certificate.authority ?? "", names }];
}

/** Clients of the endpoint follow it. A master's own components that dial their own API server keep doing so. */
function serverChanges({ situation, node, host, path }: FileContext): Change[] {
  const server = kubeconfigAt(host, path)?.server;
  if (!server) return [];
  const moves = movesFor(situation.ledger, host, path);
  const mapped = mapAddresses(endpointOf(server), mapOf(moves));
  const isComponents = Object.values(host.components).some(({ files }) => files.includes(path));
  if (isComponents && hostOf(mapped) === node.address && node.roles.includes("control-plane")) return [];
  const followed = followMoves(endpointOf(server), moves);
  return followed === mapped ? [] : [{ kind: "server", url: `https://${followed}` }];
}

/** The kubelet picks an address by itself, and with several interfaces it picks wrongly. */
function nodeIpChanges(context: FileContext): Change[] {
  const { situation, node, host, path } = context;
  const { kubelet } = host.components;
  if (!kubelet || !runsKubelet(node) || "node-ip" in kubelet.flags || path !== situation.distro.kubeletFlagFile)
    return [];
  const reported = nodeObject(situation, node.name)?.addresses ?? [node.address];
  return hasMoved(context) || !reported.includes(node.address)
    ? [{ kind: "flag", name: "node-ip", value: node.address }]
    : [];
}

function hostsFileChanges(context: FileContext): Change[] {
  const { situation, host, path } = context;
  const { spec, facts, ledger } = situation;
  const namesOf = (name: string): string[] => unique(present([name.toLowerCase(), facts.hosts[name]?.hostname]));
  const listed = spec.nodes.filter((node) => !node.absent && node.address);
  const known = Object.fromEntries(
    listed.flatMap((node) => namesOf(node.name).map((name) => [name, node.address] as const)),
  );
  // Names need no running node, so they never wait for the joins.
  const { joined, left } = turnoverAt({ ...context, rosters: true });
  const inFile = readHosts(host.files[path]?.content ?? "").flatMap(({ names }) => names);
  const listsNodes = spec.nodes.some(({ name }) => name !== host.name && inFile.includes(name.toLowerCase()));
  const entry = ({ name, address }: { name: string; address: string }): { address: string; names: string[] } => ({
    address,
    names: [name.toLowerCase()],
  });
  const add = listsNodes ? listed.filter(({ name }) => joined.some((one) => one.name === name)).map(entry) : [];
  const map = mapOf(movesFor(ledger, host, path));
  const gone = left.filter(({ name }) => !listed.some((node) => node.name === name)).map(entry);
  return [
    { kind: "move-hosts", map, known },
    { kind: "list-hosts", add, drop: gone.map(({ address, names }) => ({ names, address: map[address] ?? address })) },
  ];
}

function rosterChanges(context: FileContext, content: string): Change[] {
  const { situation, host, path } = context;
  const turnover = turnoverAt(context);
  const masters = rosterChange("control-plane", turnover);
  const kind = hostServiceOf(path)?.kind;
  const ports = [apiPort(situation), ...(situation.distro.balancedPorts ?? [])];
  if (kind === "balancer") return ports.map((port) => ({ kind: "backends", port, roster: masters }));
  if (kind === "vip") {
    const add = masters.add.filter(({ name }) => name !== context.node.name);
    return [{ kind: "vrrp-peers", roster: { ...masters, add } }];
  }
  if (path !== fileWithFlag(host, "kube-apiserver", "etcd-servers")) return [];
  const urls = /--etcd-servers[= ]["']?([^\s"'\\]+)/.exec(content)?.[1]?.split(",") ?? [];
  return [{ kind: "flag", name: "etcd-servers", value: followUrls(urls, turnover).join(",") }];
}

/** Everything that one file has to follow. Changes that would make no difference are left out. */
export function changesFor(context: FileContext): Change[] {
  const { situation, host, path } = context;
  const original = host.files[path]?.content ?? "";
  if (original.includes("\0")) return [];
  const map = mapWithin(original, mapOf(movesFor(situation.ledger, host, path)));
  const moving: Change[] = path === HOSTS_FILE ? hostsFileChanges(context) : [{ kind: "addresses", map }];
  const moved = applyTextChanges(original, moving);
  const candidates = [
    ...moving,
    ...serverChanges(context),
    ...nodeIpChanges(context),
    ...rosterChanges(context, moved),
    ...(situation.distro.follow?.(context, moved) ?? []),
  ];
  return [...effective(original, candidates), ...certificateChanges(context)];
}

export function effective(original: string, changes: readonly Change[]): Change[] {
  let content = original;
  return changes.filter((change) => {
    const before = content;
    content = applyTextChanges(content, [change]);
    return content !== before;
  });
}
