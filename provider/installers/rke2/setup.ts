import { isIPv6 } from "node:net";
import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { cloningFor } from "../../analyze/source-node.ts";
import { addressesIn, hostOf, isHostAddress } from "../../formats/address.ts";
import { type ClusterState, nodeObject } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { configOf, fileFor, runningAs, settingOf, unitForRoles } from "./config.ts";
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

/** With no server left, the one that restores the snapshot has the tokens by the time that the others need them. */
export function sourceNodeFor(cluster: ClusterState, node: NodeSpec): Host | undefined {
  const first = cluster.membershipPlan.newCluster?.node;
  const restored = first && first !== node ? cluster.observed.hosts[first.name] : undefined;
  return cloningFor(cluster, node, "kube-apiserver")?.sourceNode ?? restored;
}

/** Whether a restore can do without a server that has the token, since the stack or the first server's settings do. */
export function hasSavedToken({ spec, observed, membershipPlan: { newCluster } }: ClusterState): boolean {
  const first = newCluster?.from === "snapshot" && observed.hosts[newCluster.node.name];
  if (!first) return false;
  return (
    Boolean(spec.hasToken) || ["token", "token-file"].some((name) => settingOf(runningAs(first, "rke2-server"), name))
  );
}

function hasToken({ node, host }: NodeWithHost, sourceNode: Host): boolean {
  const accepted = [tokenFor(sourceNode, "rke2-server"), tokenFor(sourceNode, unitForRoles(node))]
    .filter(Boolean)
    .map(passwordOf);
  return settingOf(host, "token-file") !== "" || accepted.includes(passwordOf(settingOf(host, "token")));
}

/** A host that was set up before keeps its files. A blank one gets what a server has and it lacks. */
export function planSetup(cluster: ClusterState, target: NodeWithHost, server: string): Setup {
  const { node, host } = target;
  const sibling = sourceNodeFor(cluster, node);
  const source = host.components.kubelet ? undefined : sibling;
  const isNew = !host.components.kubelet;
  const edits = settingEdits(host, {
    ...(server !== serverOf(cluster, host) && { server }),
    ...(isNew && (settingOf(host, "node-name") || host.hostname) !== node.name && { "node-name": node.name }),
    ...((isNew || isMisplaced(cluster, target)) && pinnedAddress(cluster, target)),
  });
  const own = configOf(host);
  const settings = Object.keys(source ? sharedSettings(source, unitForRoles(node)) : {}).filter(
    (name) => !(name in own),
  );
  const files = source ? sharedFiles(source, unitForRoles(node)).filter((path) => path in source.files) : [];
  const needsToken = server !== "" || !(TOKEN in host.files);
  return {
    edits,
    sourceNode: sibling && { name: sibling.name, saved: sibling !== cluster.observed.hosts[sibling.name] },
    token: needsToken && (sibling ? !hasToken(target, sibling) : Boolean(cluster.spec.hasToken)),
    settings,
    files: files.filter((path) => !(path in host.files)),
  };
}
