import { isIPv6 } from "node:net";
import { dirname } from "node:path";
import { extendedUntil } from "../../analyze/files/authorities.ts";
import { apiPort, backendChanges } from "../../analyze/files/balancers.ts";
import type { FileContext } from "../../analyze/files/context.ts";
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { dialsOnlyItsOwn, withAllMembers } from "../../analyze/files/etcd-servers.ts";
import { changesFor, effective, wantedNames } from "../../analyze/files/file-changes.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { openNodeChanges } from "../../analyze/nodes.ts";
import { addressesOf, type Cloning, memberIdentity } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { hostOf, isLoopback, splitHostPort, withHost } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { parseFlags } from "../../formats/flags.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { followNames, listChange } from "../../formats/node-changes.ts";
import { isVendorFile, matchesAny } from "../../formats/paths.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import type { Component, ComponentName } from "../../model/component.ts";
import type { FileEdit } from "../../model/edits.ts";
import { fileWithFlag } from "../../model/host.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import { ownAddressChanges } from "./own-fields.ts";
import { resolverChanges } from "./resolver.ts";

/** Flags that describe the sibling itself, not the cluster. */
const PERSONAL_FLAGS = ["node-labels", "register-with-taints", "provider-id", "force-new-cluster"];

function siblingContext({ cluster, sourceNode, sibling }: Cloning, path: string): FileContext {
  return { cluster, node: sibling, host: sourceNode, path, nodeLists: false };
}

/** The sibling's files that are named after it, each with its name on the newcomer. */
function renamedFiles({ cluster: { distro }, sourceNode, node }: Cloning): { from: string; to: string }[] {
  const own = distro.personalFiles?.(node.name) ?? [];
  return (distro.personalFiles?.(sourceNode.name) ?? []).map((from, index) => ({ from, to: own[index] ?? from }));
}

function ownPath(cloning: Cloning, path: string): string {
  return renamedFiles(cloning).find(({ from }) => from === path)?.to ?? path;
}

function freshCertificate(cloning: Cloning, path: string): Change[] {
  const { cluster, node, host, sourceNode, sibling } = cloning;
  const certificate = sourceNode.certificates.find((one) => one.path === path);
  // Another service's certificate, or a person's, may lie among the cluster's.
  if (!certificate?.keyPath || !isClustersOwn(sourceNode, certificate)) return [];
  const { authority = "", keyPath } = certificate;
  const own = new Map([
    // A worker could name itself after the endpoint, and be certified for that.
    [sourceNode.hostname, isControlPlaneOrEtcd(node) ? host.hostname : node.name],
    [sourceNode.name, node.name],
    ...addressesOf(cluster, sourceNode).map((address) => [address, node.address] as const),
  ]);
  const old = wantedNames(siblingContext(cloning, path), certificate);
  const endpoint = hostOf(cluster.endpoint ?? "");
  const nodeChanges = openNodeChanges(cluster);
  // A certificate that lists several machines gains the newcomer; one that is the sibling's own changes hands.
  const others = [...nodeChanges.nodeList, ...nodeChanges.left].filter(
    ({ address }) => address !== sibling.address && address !== endpoint,
  );
  const shared = old.some((name) => others.some(({ address }) => address === name));
  const role = path === sourceNode.components["kube-apiserver"]?.flags["tls-cert-file"] ? "control-plane" : "etcd";
  const kept = shared
    ? followNames(old, role, nodeChanges, endpoint)
    : old.filter((name) => !own.has(name) || (name === endpoint && role === "control-plane"));
  const names = unique([...kept, ...present(old.map((name) => own.get(name)))]);
  const commonName = certificate.commonName.replace(
    /^(system:node:|etcd-(?:member|admin|node)-)?(.*)$/,
    (whole, prefix = "", name: string) =>
      [sourceNode.name, sourceNode.hostname].includes(name) ? `${prefix}${node.name}` : whole,
  );
  const isPersonal = commonName !== certificate.commonName || names.some((name) => !old.includes(name));
  // Without its CA's key, a client certificate that names nobody can be shared as it is.
  if (!isPersonal && !cluster.observed.keyHolders[authority]?.length) return [];
  const signsTokens = Object.values(sourceNode.components).some(({ flags }) =>
    Object.entries(flags).some(([name, value]) => name.startsWith("service-account") && value === keyPath),
  );
  return [
    {
      kind: "sign",
      authority,
      authorityUntil: extendedUntil(cluster, authority),
      names,
      commonName,
      newKeyAt: signsTokens ? undefined : ownPath(cloning, keyPath),
    },
  ];
}

/** An API server's kubeconfigs lead to its webhooks. Any other that it has is there by way of a mounted folder. */
function dialsWebhook({ cluster, sourceNode }: Cloning, path: string, server: string): boolean {
  const isApi = splitHostPort(server)?.port === apiPort(cluster) && URL.parse(server)?.pathname === "/";
  return !isApi && Boolean(sourceNode.components["kube-apiserver"]?.files.includes(path));
}

function personalChanges(cloning: Cloning, path: string, content: string): Change[] {
  const { cluster, node, host, sourceNode } = cloning;
  const { distro, endpoint = "" } = cluster;
  const server = readKubeconfig(content)?.server;
  if (server && dialsWebhook(cloning, path, server)) return ownAddressChanges(cloning, path, content);
  if (server) {
    const renaming: Change = { kind: "rename", from: `system:node:${sourceNode.name}`, to: `system:node:${node.name}` };
    if (isLoopback(hostOf(server)) && distro.localBalancer?.(sourceNode)) return [renaming];
    const dialsSibling = addressesOf(cluster, sourceNode).includes(hostOf(server));
    const local = dialsSibling && node.roles.includes("control-plane") && !distro.adminKubeconfigs.includes(path);
    const url = local ? withHost(server, node.address) : `https://${endpoint}`;
    return dialsSibling || !node.roles.includes("control-plane") ? [renaming, { kind: "server", url }] : [renaming];
  }
  const nodeChanges = openNodeChanges(cluster);
  const own = ownAddressChanges(cloning, path, content);
  const device = host.interfaces.find(({ address }) => address === node.address)?.device ?? "";
  const renamings = sourceNode.components["kube-apiserver"]?.definition.includes(path)
    ? []
    : renamedFiles(cloning).map((names): Change => ({ kind: "rename", ...names }));
  if (hostServiceOf(path)?.kind === "vip") {
    const masters = nodeChanges.nodeList.filter(({ role, name }) => role === "control-plane" && name !== node.name);
    const { keep, drop } = listChange("control-plane", nodeChanges);
    return [
      ...own,
      ...backendChanges({ ...siblingContext(cloning, path), nodeLists: true }),
      { kind: "vrrp-peers", nodeList: { keep, drop, add: masters } },
      { kind: "vrrp-backup", device },
    ];
  }
  const definitions = Object.values(sourceNode.components).flatMap((component) => component.definition);
  if (readStaticPod(content)?.name === "kube-vip") {
    // Only the first master has super-admin.conf. With BGP the address sits on loopback.
    return [
      ...own,
      { kind: "bgp-peers", own: node.address, nodeChanges: { ...nodeChanges, joined: nodeChanges.nodeList } },
      { kind: "rename", from: "super-admin.conf", to: "admin.conf" },
      ...(/value: ["']?lo\b/.test(content) ? [] : [{ kind: "key", name: "vip_interface", value: device } as const]),
    ];
  }
  if (!definitions.includes(path))
    return [
      ...own,
      ...resolverChanges(cloning, path),
      { kind: "key", name: "hostnameOverride", value: node.name },
      ...renamings,
    ];
  const holds = (name: ComponentName, flag: string, fallback?: string): boolean =>
    path === (fileWithFlag(sourceNode, name, flag) ?? fallback);
  const flag = (name: string, value: string): Change => ({ kind: "flag", name, value });
  const etcdServers = parseFlags(content.split(/[\s"'\\]+/))["etcd-servers"]?.split(",") ?? [];
  const override = holds(
    "kubelet",
    "hostname-override",
    host.hostname === node.name ? undefined : distro.kubeletFlagFile,
  );
  return [
    ...own,
    ...resolverChanges(cloning, path),
    ...renamings,
    ...PERSONAL_FLAGS.map((name): Change => ({ kind: "flag", name })),
    ...(holds("kubelet", "node-ip", distro.kubeletFlagFile) ? [flag("node-ip", nodeIpFor(cloning, device))] : []),
    ...(override ? [flag("hostname-override", node.name)] : []),
    ...(holds("etcd", "name") ? [flag("name", memberIdentity(cloning).name)] : []),
    ...(holds("kube-apiserver", "etcd-servers") ? [flag("etcd-servers", etcdServersFor(cloning, etcdServers))] : []),
  ];
}

/** A dual-stack sibling's kubelet has an address of each family, so the newcomer's gets its own second one. */
function nodeIpFor({ node, host, sourceNode }: Cloning, device: string): string {
  const isDual = sourceNode.components.kubelet?.flags["node-ip"]?.includes(",");
  const second = host.interfaces.find((own) => own.device === device && isIPv6(own.address) !== isIPv6(node.address));
  return isDual && second ? `${node.address},${second.address}` : node.address;
}

function etcdServersFor({ cluster, node, sourceNode }: Cloning, urls: readonly string[]): string {
  return dialsOnlyItsOwn(cluster, sourceNode, node, urls)
    ? withHost(urls.join(), node.address)
    : withAllMembers(urls, openNodeChanges(cluster)).join();
}

/** A file that is the same on every host, with all that the sibling's own has yet to follow. */
export function shareFile(cloning: Cloning, path: string): FileEdit {
  return { path, changes: changesFor({ ...siblingContext(cloning, path), nodeLists: true }) };
}

/** A sibling's file as the newcomer needs it: first what the sibling itself has yet to follow, then its new owner. */
function cloneFile(cloning: Cloning, path: string): FileEdit {
  const original = cloning.sourceNode.files[path]?.content ?? "";
  if (original.includes("\0") || hostServiceOf(path)?.kind === "balancer") return shareFile(cloning, path);
  const pending = changesFor(siblingContext(cloning, path)).filter(({ kind }) => kind !== "sign");
  const personal = personalChanges(cloning, path, applyTextChanges(original, pending));
  return { path, changes: effective(original, [...pending, ...personal, ...freshCertificate(cloning, path)]) };
}

/** Files that are named after a host are shared, and the newcomer gets a set under its own name besides. */
export function cloneFiles(cloning: Cloning, paths: readonly string[]): FileEdit[] {
  const own = renamedFiles(cloning).filter(({ from, to }) => paths.includes(from) && from !== to);
  const anyones = cloning.cluster.distro.personalFiles?.("*") ?? [];
  return [
    ...own.map(({ from, to }) => ({ ...cloneFile(cloning, from), path: to, from })),
    ...unique(paths)
      .filter((path) => !own.some(({ to }) => to === path))
      .map((path) => (matchesAny(path, anyones) ? shareFile : cloneFile)(cloning, path)),
  ];
}

/** A component's files, but for those that a package brings and the sibling's bootstrap credentials. */
export function filesToCopy(component: Component): string[] {
  return component.files.filter((path) => !isVendorFile(path) && path !== component.flags["bootstrap-kubeconfig"]);
}

/** What a component's mounts need to exist before it starts, though there is nothing in them to copy. */
export function mountPoints(
  components: readonly Component[],
  copied: readonly string[],
): { folders: string[]; emptyFiles: string[] } {
  const mounts = components.flatMap((component) => component.mounts).filter(({ path }) => !copied.includes(path));
  const emptyFiles = mounts.filter(({ type }) => type === "File").map(({ path }) => path);
  const folders = mounts.filter(({ type }) => type === "Directory").map(({ path }) => path);
  return { emptyFiles, folders: unique([...folders, ...emptyFiles.map(dirname)]) };
}
