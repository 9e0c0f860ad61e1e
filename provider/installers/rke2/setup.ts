import { isIPv6 } from "node:net";
import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { cloningFor, sourceNodeOf } from "../../analyze/source-node.ts";
import { addressesIn, hostOf, isHostAddress } from "../../formats/address.ts";
import { nodeObject, type ClusterState } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { configOf, fileFor, settingOf, unitForRoles } from "./config.ts";
import type { Setup } from "./configure.ts";
import { passwordOf, sharedFiles, sharedSettings, tokenFor } from "./inherit.ts";
import { TOKEN } from "./paths.ts";
import { followed, serverOf } from "./registration.ts";

export function settingEdits(host: Host, settings: Readonly<Record<string, string>>): FileEdit[] {
  const byFile = Map.groupBy(Object.entries(settings), ([name]) => fileFor(host, name));
  return [...byFile].map(([path, own]) => ({
    path,
    changes: own.map(([name, value]) => ({ kind: "setting", name, value })),
  }));
}

/** The declared address, or a public one in front of it. */
function isOwn({ addresses }: ClusterState, node: NodeSpec, address: string): boolean {
  return [node.address, ...(addresses.advertised[node.name] ?? [])].includes(address);
}

/** Left alone, RKE2 takes the address of the default route. With two address families, it must find the other itself. */
export function pinnedAddress(cluster: ClusterState, { node, host }: NodeWithHost): Record<string, string> {
  const isDual = Object.values(cluster.observed.hosts).some((one) => settingOf(one, "cluster-cidr").includes(","));
  const pinned = addressesIn(followed(cluster, host, "node-ip"));
  if (pinned.length > 0 ? pinned.some((one) => isOwn(cluster, node, one)) : isDual) return {};
  const otherFamily = pinned.filter((address) => isIPv6(address) !== isIPv6(node.address));
  return { "node-ip": [node.address, ...otherFamily].join() };
}

/** Whether RKE2 last ran with another address than the declared one, or may have. */
export function isMisplaced(cluster: ClusterState, { node, host }: NodeWithHost): boolean {
  const reported = nodeObject(cluster, node.name)?.addresses ?? [];
  // It is loopback after a reset, and where RKE2's file for etcd is missing.
  const advertised = hostOf(host.components.etcd?.flags["initial-advertise-peer-urls"] ?? "");
  return (
    Object.values(mapOf(movesAwaiting(cluster.ledger, node.name))).includes(node.address) ||
    (reported.length > 0 && !reported.some((one) => isOwn(cluster, node, one))) ||
    (settingOf(host, "node-ip") !== "" && "node-ip" in pinnedAddress(cluster, { node, host })) ||
    (isHostAddress(advertised) && !isOwn(cluster, node, advertised))
  );
}

export function sourceNodeFor(cluster: ClusterState, node: NodeSpec): Host | undefined {
  return cloningFor(cluster, node, "kube-apiserver")?.sourceNode;
}

function hasToken({ node, host }: NodeWithHost, sourceNode: Host): boolean {
  const accepted = [tokenFor(sourceNode, "rke2-server"), tokenFor(sourceNode, unitForRoles(node))].map(passwordOf);
  return settingOf(host, "token-file") !== "" || accepted.includes(passwordOf(settingOf(host, "token")));
}

/** A host that was set up before keeps its files. A blank one gets what a server has and it lacks. */
export function planSetup(cluster: ClusterState, target: NodeWithHost, server: string): Setup {
  const { node, host } = target;
  const cloning = cloningFor(cluster, node, "kube-apiserver");
  const source = host.components.kubelet ? undefined : cloning?.sourceNode;
  const edits = settingEdits(host, {
    ...(server !== serverOf(cluster, host) && { server }),
    ...(source && (settingOf(host, "node-name") || host.hostname) !== node.name && { "node-name": node.name }),
    ...((source ?? isMisplaced(cluster, target)) && pinnedAddress(cluster, target)),
  });
  const own = configOf(host);
  const settings = Object.keys(source ? sharedSettings(source, unitForRoles(node)) : {}).filter(
    (name) => !(name in own),
  );
  const files = source ? sharedFiles(source, unitForRoles(node)).filter((path) => path in source.files) : [];
  const needsToken = server !== "" || !(TOKEN in host.files);
  return {
    edits,
    sourceNode: cloning && sourceNodeOf(cloning),
    token: cloning !== undefined && needsToken && !hasToken(target, cloning.sourceNode),
    settings,
    files: files.filter((path) => !(path in host.files)),
  };
}
