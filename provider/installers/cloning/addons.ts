import { apiPort } from "../../analyze/files/balancers.ts";
import { asRunBy, runningHostService } from "../../analyze/files/managed-files.ts";
import { podsOf } from "../../analyze/host/components.ts";
import { HOST_SERVICES, type HostService, hostServiceOf } from "../../analyze/host/services.ts";
import { unitNamed } from "../../analyze/host/units.ts";
import { openNodeChanges } from "../../analyze/nodes.ts";
import { type Cloning, cloningFor, siblingsIn } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { balancesPort } from "../../formats/balancer.ts";
import { isVendorFile, matchesAny } from "../../formats/paths.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Service } from "../../model/component.ts";
import { settingAside } from "../../model/edits.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import type { NodeAddon } from "../../model/layout.ts";
import { copySoftware } from "../../operations/host/copy-software.ts";
import { install } from "../../operations/host/install.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { sideBySide, type Stage, type Step, step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { runtimeOf } from "../../scripts/etcd-tools.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { cloneFiles, shareFile } from "./clone.ts";
import { copyOf, describeCopy } from "./copy.ts";

function filesOf(host: Host, patterns: readonly string[]): string[] {
  return Object.keys(host.files).filter((path) => matchesAny(path, patterns));
}

function has(host: Host, { files }: NodeAddon): boolean {
  return filesOf(host, files.slice(0, 1)).length > 0;
}

export function isWhole(host: Host, { files }: NodeAddon): boolean {
  return files.every((pattern) => filesOf(host, [pattern]).length > 0);
}

/** The installer's add-ons, with where each belongs in this cluster. */
export function addonsOf(cluster: ClusterState): NodeAddon[] {
  const masters = siblingsIn(cluster).filter(({ components }) => components["kube-apiserver"]);
  return (cluster.distro.addons ?? []).map((addon) =>
    addon.mayBeOnMasters && masters.length > 0 && masters.every((master) => has(master, addon))
      ? { ...addon, belongsOn: runsKubelet }
      : addon,
  );
}

/** The file that holds an add-on's settings, if it is a balancer or another service. */
export function settingsOf({ files }: NodeAddon): string[] {
  return files.filter((path) => hostServiceOf(path)).slice(0, 1);
}

function serviceIn(cluster: ClusterState, host: Host, addon: NodeAddon): Service | undefined {
  const [path] = has(host, addon) ? filesOf(host, settingsOf(addon)) : [];
  return path ? runningHostService(host, cluster.distro, path) : undefined;
}

function changesRoles(cluster: ClusterState, { name }: NodeSpec): boolean {
  const { joined, left } = openNodeChanges(cluster);
  return [...joined, ...left].some((holder) => holder.name === name);
}

export function othersWith(cluster: ClusterState, node: NodeSpec, addon: NodeAddon): NodeWithHost[] {
  return reachable(cluster).filter((target) => target.node !== node && has(target.host, addon));
}

/** A master or etcd host if one has it. What only workers run comes from the worker that the stack names. */
export function addonSource(cluster: ClusterState, node: NodeSpec, addon: NodeAddon): Cloning | undefined {
  const cores = present((["kubelet", "etcd"] as const).map((name) => cloningFor(cluster, node, name)));
  const core = cores.find(({ sourceNode, sibling }) => has(sourceNode, addon) && addon.belongsOn(sibling));
  if (core || !cores[0] || addon.belongsOn({ ...node, roles: ["etcd", "control-plane", "worker"] })) return core;
  const worker = othersWith(cluster, node, addon).find((target) => target.node.name === node.balancerFrom);
  return worker && { ...cores[0], sourceNode: worker.host, sibling: worker.node };
}

function installSteps(cluster: ClusterState, { node, host }: NodeWithHost, addon: NodeAddon): Step[] {
  const cloning = addon.belongsOn(node) ? addonSource(cluster, node, addon) : undefined;
  if (!cloning) return [];
  const { sourceNode } = cloning;
  const service = serviceIn(cluster, sourceNode, addon);
  const unitFiles = unitNamed(sourceNode, service?.unit ?? "")?.definition.filter((path) => !isVendorFile(path)) ?? [];
  // A package may have left its own settings where the add-on's belong.
  const paths = [...filesOf(sourceNode, addon.files), ...unitFiles].filter(
    (path) => !(path in host.files) || (!has(host, addon) && settingsOf(addon).includes(path)),
  );
  if (paths.length === 0) return [];
  const files = addon.personal ? cloneFiles(cloning, paths) : paths.map((path) => shareFile(cloning, path));
  const timers = (addon.timers ?? []).map((unit) => ({ name: unit, unit }));
  // A static pod starts with the kubelet.
  const start = [...(service && (service.unit ?? service.launch) ? [service] : []), ...timers];
  const copy = copyOf(cloning, files, {
    folders: addon.folders,
    enable: present(start.map(({ unit }) => unit)),
    start,
  });
  const images = present(paths.map((path) => readStaticPod(sourceNode.files[path]?.content ?? "")?.image));
  const runtime = runtimeOf(sourceNode.components.kubelet?.flags ?? {}, sourceNode);
  const software = { from: sourceNode.name, settings: [], programs: [], units: [], runtime, images };
  const purpose = `set up ${addon.name} like ${sourceNode.name}'s`;
  return [
    ...(images.length > 0 ? [step(cluster, copySoftware, { node: node.name, software })] : []),
    step(cluster, install, { node: node.name, copy, part: "host", purpose, details: paths }),
  ];
}

export function installAddons(cluster: ClusterState): Stage[] {
  const targets = reachable(cluster).filter(({ node }) => changesRoles(cluster, node));
  const addons = addonsOf(cluster);
  return sideBySide(targets.map((target) => addons.flatMap((addon) => installSteps(cluster, target, addon))));
}

/** Stops what no longer belongs on these nodes. The owner's own kubeconfig, and plain scripts, are left alone. */
export function removeAddons(cluster: ClusterState, nodes: readonly NodeSpec[]): Stage {
  return nodes.flatMap((node) => {
    const host = cluster.observed.hosts[node.name];
    if (!host || !changesRoles(cluster, node)) return [];
    const going = addonsOf(cluster).filter(
      (one) => !one.belongsOn(node) && has(host, one) && (one.timers ?? serviceIn(cluster, host, one)),
    );
    if (going.length === 0) return [];
    const services = present(going.map((one) => serviceIn(cluster, host, one)));
    return step(cluster, updateHost, {
      node: node.name,
      edits: going.flatMap(({ files }) => filesOf(host, files)).map(settingAside),
      restart: services.filter(({ unit, launch }) => !unit && !launch),
      disable: [...present(services.map(({ unit }) => unit)), ...going.flatMap(({ timers = [] }) => timers)],
      parts: [{ part: "host", purpose: `stop ${listOf(going.map(({ name }) => name))} for good` }],
    });
  });
}

/** The services by which a master has a share in the endpoint. */
export function endpointServicesOf(cluster: ClusterState, master: Host): HostService[] {
  const balancesApi = (path: string): boolean => balancesPort(master.files[path]?.content ?? "", apiPort(cluster));
  return HOST_SERVICES.filter((service) => {
    const paths = filesOf(master, service.paths);
    const serves =
      service.kind === "vip" ? paths.length > 0 : service.kind && !service.local && paths.some(balancesApi);
    return serves && asRunBy(master, cluster.distro, service);
  });
}

/** A master's share of the endpoint: keepalived, a balancer or kube-vip, where its sibling runs them. */
export function endpointServicesStep(cluster: ClusterState, node: NodeSpec, host: Host): Step[] {
  const { distro } = cluster;
  const cloning = cloningFor(cluster, node, "kube-apiserver");
  if (!cloning) return [];
  const { sourceNode } = cloning;
  const shared = endpointServicesOf(cluster, sourceNode);
  const services = shared.filter(
    ({ name, paths }) =>
      !(filesOf(host, paths).length > 0 && host.units[name]?.active && host.components["kube-apiserver"]),
  );
  const pods = podsOf(sourceNode, distro).filter(
    ({ path, pod }) =>
      ["kube-vip", ...shared.map((service) => asRunBy(sourceNode, distro, service)?.name)].includes(pod.name) &&
      !(path in host.files) &&
      !sourceNode.duplicateManifests.some((duplicate) => duplicate.path === path),
  );
  const names = unique([...services.map(({ name }) => name), ...pods.map(({ pod }) => pod.name)]);
  if (names.length === 0) return [];
  const start = present(services.map((service) => asRunBy(sourceNode, distro, service))).filter(
    ({ unit, launch }) => unit ?? launch,
  );
  const paths = [...services.flatMap((service) => filesOf(sourceNode, service.paths)), ...pods.map(({ path }) => path)];
  const copy = copyOf(cloning, cloneFiles(cloning, paths), { enable: present(start.map(({ unit }) => unit)), start });
  const purpose = `set up ${listOf(names)} like ${sourceNode.name}'s`;
  return [
    step(cluster, install, { node: node.name, copy, part: "host", purpose, details: describeCopy(cloning, copy) }),
  ];
}
