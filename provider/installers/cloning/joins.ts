import { isForeignPem, isNeeded } from "../../analyze/files/credentials.ts";
import { describeEdit } from "../../analyze/files/describe.ts";
import { changesFor, effective } from "../../analyze/files/file-changes.ts";
import { adminKubeconfigPath } from "../../analyze/host/endpoints.ts";
import { missingComponents } from "../../analyze/nodes.ts";
import { type Cloning, cloningFor, memberIdentity } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { HOSTNAME_FILE, HOSTS_FILE, type HostsEntry, readHosts, readHostsBlock } from "../../formats/hosts-file.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { type Component, type ComponentName, CONTROL_PLANE, serviceOf } from "../../model/component.ts";
import type { Copy } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import { joinMember } from "../../operations/etcd/join-member.ts";
import { install } from "../../operations/host/install.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { type Step, step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { cloneFiles, filesToCopy, mountPoints } from "./clone.ts";
import { copyOf, describeCopy } from "./copy.ts";
import { describeResolver } from "./resolver.ts";

function componentsIn({ sourceNode }: Cloning, names: readonly ComponentName[]): Component[] {
  return present(names.map((name) => sourceNode.components[name]));
}

/** Everything but the files that make the components run. A file that the host uses already stays as it is. */
function supportingFiles({ host, sourceNode }: Cloning, components: readonly Component[]): string[] {
  // With its component gone, such a certificate follows no move and is not renewed, though another pod mounts its folder.
  const orphans = sourceNode.certificates
    .filter(({ path }) => isNeeded(sourceNode, path) && isForeignPem(host, path))
    .flatMap(({ path, keyPath }) => [path, keyPath]);
  const inUse = Object.values(host.components)
    .filter(({ name }) => !components.some((component) => component.name === name))
    .flatMap(({ files }) => files)
    .filter((path) => !orphans.includes(path));

  return components
    .flatMap((component) => filesToCopy(component).filter((path) => !component.definition.includes(path)))
    .filter((path) => !inUse.includes(path));
}

/** Gives a newcomer the names that its sibling resolves through /etc/hosts. */
export function hostsStep(cluster: ClusterState, node: NodeSpec, host: Host): Step[] {
  const needed = cluster.membershipPlan.joining.includes(node) ? "etcd" : missingComponents(node, host)[0];
  const cloning = needed && cloningFor(cluster, node, needed);
  if (!cloning || !(HOSTS_FILE in host.files)) return [];
  const followed = (of: Host, owner: NodeSpec): string =>
    applyTextChanges(
      of.files[HOSTS_FILE]?.content ?? "",
      changesFor({ cluster, node: owner, host: of, path: HOSTS_FILE, nodeLists: true }),
    );
  const { distro, endpoint = "" } = cluster;
  const model = followed(cloning.sourceNode, cloning.sibling);
  const isShared = ({ address, names }: HostsEntry): boolean =>
    isHostAddress(address) || (names.includes(hostOf(endpoint)) && Boolean(distro.localBalancer?.(cloning.sourceNode)));
  const add = readHosts(model).filter(isShared);
  const { markers, comment } = distro.hostsBlock ?? {};
  const block = markers
    ? [{ kind: "hosts-block", markers, comment, entries: readHostsBlock(model, markers) } as const]
    : [];
  const before = followed(host, node);
  const changes = effective(before, [...block, { kind: "list-hosts", add, drop: [] }]);
  if (changes.length === 0) return [];
  const edit = { path: HOSTS_FILE, changes };
  const purpose = `take over the host names that ${cloning.sourceNode.name} knows`;
  const parts = [{ part: "host", purpose, details: [describeEdit(host, edit, before)] } as const];
  return [step(cluster, updateHost, { node: node.name, edits: [edit], restart: [], parts })];
}

/** Where the installer has named the sibling's host after its Node. Calico tells nodes apart by their hosts' names. */
export function hostnameStep(cluster: ClusterState, node: NodeSpec, host: Host): Step[] {
  const isDue = cluster.distro.namesHosts && missingComponents(node, host).includes("kubelet");
  const cloning = isDue && host.hostname !== node.name ? cloningFor(cluster, node, "kubelet") : undefined;
  if (!cloning || cloning.sourceNode.files[HOSTNAME_FILE]?.content.trim() !== cloning.sourceNode.name) return [];
  const renaming = { kind: "rename", from: cloning.sourceNode.name, to: node.name } as const;
  const apply = ["sh", "-c", 'hostnamectl set-hostname "$0" 2>/dev/null || hostname "$0"', node.name];
  const copy = copyOf(cloning, [{ path: HOSTNAME_FILE, changes: [renaming] }], {
    start: [{ name: "hostname", apply }],
  });
  const purpose = `name the host after its Node, as ${cluster.distro.name} does: ${host.hostname} => ${node.name}`;
  return [step(cluster, install, { node: node.name, copy, part: "host", purpose })];
}

export function kubeletStep(cluster: ClusterState, node: NodeSpec, host: Host): Step[] {
  const cloning = missingComponents(node, host).includes("kubelet") ? cloningFor(cluster, node, "kubelet") : undefined;
  const kubelet = cloning?.sourceNode.components.kubelet;
  if (!cloning || !kubelet) return [];
  const kubeconfig = kubelet.flags.kubeconfig ?? "";
  const paths = [...filesToCopy(kubelet).filter((path) => path !== kubeconfig), kubeconfig];
  const copy = copyOf(cloning, cloneFiles(cloning, paths), {
    folders: present([cluster.distro.manifests]),
    links: cluster.distro.links,
    enable: present([kubelet.unit]),
    // A master's kubelet starts with its first static pod.
    start:
      node.roles.includes("control-plane") && !cloning.sourceNode.components["kube-apiserver"]?.unit
        ? []
        : [serviceOf(kubelet)],
  });
  const purpose = `set up the kubelet like ${copy.sourceNode.name}'s`;
  const details = [...describeCopy(cloning, copy), ...describeResolver(cloning)];
  return [step(cluster, install, { node: node.name, copy, part: "kubelet", purpose, details })];
}

function memberCopy(cloning: Cloning): Copy {
  const [etcd] = componentsIn(cloning, ["etcd"]);
  if (!etcd) return copyOf(cloning, []);
  const definition = filesToCopy(etcd).filter((path) => etcd.definition.includes(path));
  const apiServer = etcd.unit ? [] : present([cloning.host.components["kube-apiserver"]]);
  return copyOf(cloning, cloneFiles(cloning, [...supportingFiles(cloning, [etcd]), ...definition]), {
    enable: present([etcd.unit]),
    start: [etcd, ...apiServer].map(serviceOf),
  });
}

export function memberStep(cluster: ClusterState, node: NodeSpec): Step[] {
  const cloning = cloningFor(cluster, node, "etcd");
  if (!cloning) return [];
  const copy = memberCopy(cloning);
  return [
    step(cluster, joinMember, {
      node: node.name,
      ...memberIdentity(cloning),
      copy,
      details: describeCopy(cloning, copy),
    }),
  ];
}

/** Sets etcd up on data that is there already. */
export function etcdStep(cloning: Cloning, data: string): Step {
  const copy = memberCopy(cloning);
  const purpose = `set up etcd like ${copy.sourceNode.name}'s, and start it on ${data}`;
  return step(cloning.cluster, install, {
    node: cloning.node.name,
    copy,
    part: "etcd",
    purpose,
    details: describeCopy(cloning, copy),
  });
}

export function controlPlaneStep(cluster: ClusterState, node: NodeSpec, host: Host): Step[] {
  const missing = CONTROL_PLANE.filter((name) => missingComponents(node, host).includes(name));
  const cloning = missing[0] && cloningFor(cluster, node, missing[0]);
  if (!cloning) return [];
  const components = componentsIn(cloning, missing).reverse();
  const admin = cluster.distro.adminKubeconfigs
    .slice(0, 1)
    .filter((path) => path === adminKubeconfigPath(cloning.sourceNode) && !(path in host.files));
  // The etcd step has installed what etcd shares with the API server.
  const etcdFiles = cluster.membershipPlan.joining.includes(node)
    ? (cloning.sourceNode.components.etcd?.files ?? [])
    : [];
  const paths = [
    ...supportingFiles(cloning, components).filter((path) => !etcdFiles.includes(path)),
    ...admin,
    ...components.flatMap((component) => filesToCopy(component).filter((path) => component.definition.includes(path))),
  ];
  const copy = copyOf(cloning, cloneFiles(cloning, paths), {
    ...mountPoints(components, paths),
    enable: present(components.map(({ unit }) => unit)),
    start: components.map(serviceOf),
  });
  const purpose = `set up ${listOf(missing)} like ${copy.sourceNode.name}'s`;
  return [
    step(cluster, install, {
      node: node.name,
      copy,
      part: "control-plane",
      purpose,
      details: describeCopy(cloning, copy),
    }),
  ];
}

/** Gives a member its manifest or unit back. It keeps its id, so the sibling's must name the folders that it has. */
export function redefineStep(cluster: ClusterState, node: NodeSpec): Step[] {
  const cloning = cloningFor(cluster, node, "etcd");
  const { dataDir, walDir } = cloning?.sourceNode.components.etcd ?? {};
  const data = cloning?.host.etcdData;
  if (!cloning || !data || data.directory !== dataDir || data.walDirectory !== walDir) return [];
  return [etcdStep(cloning, "the data that it has")];
}
