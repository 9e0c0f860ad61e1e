import { createHash } from "node:crypto";
import { isIPv6 } from "node:net";
import { present, sameItems, unique } from "../../collections.ts";
import { addressesIn, hostOf, isHostAddress, mapAddresses, mapWithin, parseAddress } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { followNames, listChange } from "../../formats/node-changes.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { BYTES } from "../../formats/text.ts";
import { nodeObject } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import { fileWithFlag } from "../../model/host.ts";
import type { Certificate } from "../../model/probe.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { endpointOf, followMoves } from "../addresses/endpoint.ts";
import { mapOf, movesAwaiting, movesFor } from "../addresses/moves.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { hostServiceOf } from "../host/services.ts";
import { authorityChanges, extendedUntil, isDue } from "./authorities.ts";
import { backendChanges, sparingDialledNames } from "./balancers.ts";
import { isOursToSign, startsLater } from "./certificates.ts";
import { type FileContext, hasMoved, mapFor, nodeChangesAt } from "./context.ts";
import { followEtcdServers } from "./etcd-servers.ts";
import { hostsFileChanges, isHostsFile } from "./hosts.ts";
import { mountsFile } from "./pod-readers.ts";
import { recoveryChanges } from "./recovery-flags.ts";
import { entryChanges, isSharedKubeconfig } from "./user-kubeconfigs.ts";

/** The names that a certificate should have. */
export function wantedNames(context: FileContext, certificate: Certificate): string[] {
  const { cluster, node, host, path } = context;
  const map = mapFor(context);
  // While the host has its old address too, that may be the source address that its peers see.
  const kept = certificate.names.filter(
    (name) => host.interfaces.some(({ address }) => address === name) && map[name] === node.address,
  );
  const names = unique([...certificate.names.map((name) => map[name] ?? name), ...kept]);
  const { etcd, "kube-apiserver": apiServer } = host.components;
  if (path === apiServer?.flags["tls-cert-file"]) {
    const endpoint = cluster.endpoint && hostOf(cluster.endpoint);
    const moves = movesAwaiting(cluster.ledger, host.name);
    const endpointMoved = moves.some((move) => move.endpoint ?? Object.values(move.map).includes(endpoint ?? ""));
    const own = present([hasMoved(context) ? node.address : undefined, endpointMoved ? endpoint : undefined]);
    return unique([...followNames(names, "control-plane", nodeChangesAt(context), endpoint), ...own]);
  }
  if (path === etcd?.flags["cert-file"] || path === etcd?.flags["peer-cert-file"]) {
    const needsOwn = hasMoved(context) && names.some(isHostAddress);
    return unique([...followNames(names, "etcd", nodeChangesAt(context)), ...(needsOwn ? [node.address] : [])]);
  }
  return names;
}

function certificateChanges(context: FileContext): Change[] {
  const { cluster, host, path } = context;
  const certificate = host.certificates.find((one) => one.path === path);
  if (!certificate) return [];
  const names = wantedNames(context, certificate);
  const due = isDue(cluster, certificate) || startsLater(cluster, context, certificate);
  if ((!due && sameItems(names, certificate.names)) || !isOursToSign(cluster, context, certificate)) return [];
  const { authority = "" } = certificate;
  return [{ kind: "sign", authority, names, authorityUntil: extendedUntil(cluster, authority) }];
}

/** Clients of the endpoint follow it. A master's own components that dial their own API server keep doing so. */
function serverChanges({ cluster, node, host, path }: FileContext): Change[] {
  const server = kubeconfigAt(host, path)?.server;
  if (!server) return [];
  const moves = movesFor(cluster.ledger, host, path);
  const mapped = mapAddresses(endpointOf(server), mapOf(moves));
  const isComponents = Object.values(host.components).some(({ files }) => files.includes(path));
  if (isComponents && hostOf(mapped) === node.address && node.roles.includes("control-plane")) return [];
  const followed = followMoves(endpointOf(server), moves);
  return followed === mapped ? [] : [{ kind: "server", url: `https://${followed}` }];
}

/** The kubelet picks an address by itself, and with several interfaces it picks wrongly. */
function nodeIpChanges(context: FileContext): Change[] {
  const { cluster, node, host, path } = context;
  const { kubelet } = host.components;
  if (!kubelet || !runsKubelet(node)) return [];
  if (path === fileWithFlag(host, "kubelet", "node-ip")) {
    const pinned = addressesIn(mapAddresses(kubelet.flags["node-ip"] ?? "", mapFor(context)));
    const kept = cluster.addresses.advertised[node.name] ?? [];
    const wanted = pinned.map((one) =>
      isHostAddress(one) && isIPv6(one) === isIPv6(node.address) && !kept.includes(one) ? node.address : one,
    );
    return sameItems(pinned, wanted) ? [] : [{ kind: "flag", name: "node-ip", value: wanted.join() }];
  }
  if ("node-ip" in kubelet.flags || path !== cluster.distro.kubeletFlagFile) return [];
  const reported = nodeObject(cluster, node.name)?.addresses ?? [node.address];
  return hasMoved(context) || !reported.includes(node.address)
    ? [{ kind: "flag", name: "node-ip", value: node.address }]
    : [];
}

/** The API server dials a Node's name first, and a name that is a former address leads nowhere. */
function dialOrderChanges({ cluster, host, path }: FileContext): Change[] {
  const name = "kubelet-preferred-address-types";
  if (
    path !== host.components["kube-apiserver"]?.definition[0] ||
    name in (host.components["kube-apiserver"]?.flags ?? {})
  )
    return [];
  const misnamed = cluster.spec.nodes.some(
    (node) => runsKubelet(node) && (parseAddress(node.name) ?? node.address) !== node.address,
  );
  return misnamed ? [{ kind: "flag", name, value: "InternalIP,ExternalIP,Hostname" }] : [];
}

/** A balancer's pod may carry a checksum of its settings, by which its installer tells whether it is up to date. */
function checksumChanges(context: FileContext, content: string): Change[] {
  const { host } = context;
  const [, name, old = ""] = /^ *((?:\w+-)?cfg-checksum): *["']?(\w*)/m.exec(content) ?? [];
  const pod = name && readStaticPod(content);
  if (!pod) return [];
  const settings = Object.keys(host.files).find(
    (path) => /\/(haproxy\.cfg|nginx\.conf)$/.test(path) && mountsFile(host, pod, path),
  );
  const changes = settings ? changesFor({ ...context, path: settings }) : [];
  if (!settings || changes.length === 0) return [];
  const edited = applyTextChanges(host.files[settings]?.content ?? "", changes);
  return [
    {
      kind: "key",
      name,
      value: createHash(old.length === 40 ? "sha1" : "md5")
        .update(edited, BYTES)
        .digest("hex"),
    },
  ];
}

/** A runtime finds a registry's settings by the folder's name. Images may go by the old name still, so that stays. */
export function registryCopies(context: FileContext): FileEdit[] {
  const { cluster, host, path } = context;
  const renamed = path.includes("/certs.d/") ? mapAddresses(path, mapOf(movesFor(cluster.ledger, host, path))) : path;
  return renamed in host.files ? [] : [{ path: renamed, from: path, changes: changesFor(context) }];
}

function listChanges(context: FileContext, content: string): Change[] {
  const { host, path } = context;
  const nodeChanges = nodeChangesAt(context);
  const masters = listChange("control-plane", nodeChanges);
  const kind = hostServiceOf(path, host)?.kind;
  if (kind === "balancer") return backendChanges(context);
  if (kind === "vip") {
    const add = masters.add.filter(({ name }) => name !== context.node.name);
    return [{ kind: "vrrp-peers", nodeList: { ...masters, add } }, ...backendChanges(context)];
  }
  if (content.includes("bgp_peers")) return [{ kind: "bgp-peers", own: context.node.address, nodeChanges }];
  if (path !== fileWithFlag(host, "kube-apiserver", "etcd-servers")) return [{ kind: "etcd-endpoints", nodeChanges }];
  const urls = /--etcd-servers[= ]["']?([^\s"'\\]+)/.exec(content)?.[1]?.split(",") ?? [];
  return [{ kind: "flag", name: "etcd-servers", value: followEtcdServers(context, urls, nodeChanges).join(",") }];
}

/** Everything that one file has to follow. Changes that would make no difference are left out. */
export function changesFor(context: FileContext): Change[] {
  const { cluster, host, path } = context;
  const original = host.files[path]?.content ?? "";
  if (original.includes("\0")) return [];
  const signings = [...authorityChanges(context), ...certificateChanges(context)];
  if (isSharedKubeconfig(host, path, cluster.ledger.cluster))
    return effective(original, [...entryChanges(context), ...signings]);
  const map = mapWithin(original, mapFor(context));
  const moving: Change[] = isHostsFile(cluster, path)
    ? sparingDialledNames(context, hostsFileChanges(context))
    : [{ kind: "addresses", map }];
  const moved = applyTextChanges(original, moving);
  const nodesNow = {
    ...nodeChangesAt(context),
    nodes: cluster.spec.nodes,
    map: mapOf(movesAwaiting(cluster.ledger, host.name)),
  };
  const candidates = [
    ...moving,
    ...serverChanges(context),
    ...nodeIpChanges(context),
    ...recoveryChanges(host, path),
    ...dialOrderChanges(context),
    ...checksumChanges(context, original),
    ...listChanges(context, moved),
    ...(cluster.distro.follow?.(path, nodesNow) ?? []),
  ];
  return effective(original, [...candidates, ...signings]);
}

/** The changes that alter the text, and those that need a CA's key, which cannot be tried out here. */
export function effective(original: string, changes: readonly Change[]): Change[] {
  let content = original;
  return changes.filter((change) => {
    const before = content;
    content = applyTextChanges(content, [change]);
    return content !== before || change.kind === "sign" || change.kind === "extend-authority";
  });
}
