import { apiPort } from "../../analyze/files/balancers.ts";
import { asRunBy, runningHostService } from "../../analyze/files/managed-files.ts";
import { podsOf } from "../../analyze/host/components.ts";
import { HOST_SERVICES, type HostService } from "../../analyze/host/services.ts";
import { unitNamed } from "../../analyze/host/units.ts";
import { openTurnover } from "../../analyze/nodes.ts";
import { type Cloning, cloningFor } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { balancesPort } from "../../formats/balancer.ts";
import { isVendorFile, matchesAny } from "../../formats/paths.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Service } from "../../model/component.ts";
import { settingAside } from "../../model/edits.ts";
import type { HostFacts, Site } from "../../model/host.ts";
import type { Companion } from "../../model/layout.ts";
import { copySoftware } from "../../operations/host/copy-software.ts";
import { install } from "../../operations/host/install.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { sideBySide, type Stage, type Step, step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { runtimeOf } from "../../scripts/etcd-tools.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { cloneFiles, shareFile } from "./clone.ts";
import { copyOf, describeCopy } from "./copy.ts";

function filesOf(host: HostFacts, patterns: readonly string[]): string[] {
  return Object.keys(host.files).filter((path) => matchesAny(path, patterns));
}

function has(host: HostFacts, { files }: Companion): boolean {
  return filesOf(host, files.slice(0, 1)).length > 0;
}

function serviceIn(situation: Situation, host: HostFacts, companion: Companion): Service | undefined {
  const [path] = filesOf(host, companion.files.slice(0, 1));
  return path ? runningHostService(host, situation.distro, path) : undefined;
}

function changesRoles(situation: Situation, { name }: NodeSpec): boolean {
  const { joined, left } = openTurnover(situation);
  return [...joined, ...left].some((holder) => holder.name === name);
}

export function othersWith(situation: Situation, node: NodeSpec, companion: Companion): Site[] {
  return reachable(situation).filter((site) => site.node !== node && has(site.host, companion));
}

/** A master or etcd host if one has it. What only workers run comes from the worker that the stack names. */
export function companionSource(situation: Situation, node: NodeSpec, companion: Companion): Cloning | undefined {
  const cores = present((["kubelet", "etcd"] as const).map((name) => cloningFor(situation, node, name)));
  const core = cores.find(({ template, sibling }) => has(template, companion) && companion.belongsOn(sibling));
  if (core || !cores[0] || companion.belongsOn({ ...node, roles: ["etcd", "control-plane", "worker"] })) return core;
  const worker = othersWith(situation, node, companion).find((site) => site.node.name === node.balancerFrom);
  return worker && { ...cores[0], template: worker.host, sibling: worker.node };
}

function installSteps(situation: Situation, { node, host }: Site, companion: Companion): Step[] {
  const cloning = companion.belongsOn(node) ? companionSource(situation, node, companion) : undefined;
  if (!cloning) return [];
  const { template } = cloning;
  const service = serviceIn(situation, template, companion);
  const unitFiles = unitNamed(template, service?.unit ?? "")?.definition.filter((path) => !isVendorFile(path)) ?? [];
  const paths = [...filesOf(template, companion.files), ...unitFiles].filter((path) => !(path in host.files));
  if (paths.length === 0) return [];
  const files = companion.personal ? cloneFiles(cloning, paths) : paths.map((path) => shareFile(cloning, path));
  const timers = (companion.timers ?? []).map((unit) => ({ name: unit, unit }));
  // A static pod starts with the kubelet.
  const start = [...(service && (service.unit ?? service.launch) ? [service] : []), ...timers];
  const copy = copyOf(cloning, files, {
    folders: companion.folders,
    enable: present(start.map(({ unit }) => unit)),
    start,
  });
  const images = present(paths.map((path) => readStaticPod(template.files[path]?.content ?? "")?.image));
  const runtime = runtimeOf(template.components.kubelet?.flags ?? {}, template);
  const shipment = { from: template.name, settings: [], programs: [], units: [], runtime, images };
  const purpose = `set up ${companion.name} like ${template.name}'s`;
  return [
    ...(images.length > 0 ? [step(situation, copySoftware, { node: node.name, shipment })] : []),
    step(situation, install, { node: node.name, copy, part: "host", purpose, details: paths }),
  ];
}

export function installCompanions(situation: Situation): Stage[] {
  const sites = reachable(situation).filter(({ node }) => changesRoles(situation, node));
  const { companions = [] } = situation.distro;
  return sideBySide(sites.map((site) => companions.flatMap((companion) => installSteps(situation, site, companion))));
}

/** Stops what no longer belongs on these nodes. The owner's own kubeconfig, and plain scripts, are left alone. */
export function removeCompanions(situation: Situation, nodes: readonly NodeSpec[]): Stage {
  return nodes.flatMap((node) => {
    const host = situation.facts.hosts[node.name];
    if (!host || !changesRoles(situation, node)) return [];
    const going = (situation.distro.companions ?? []).filter(
      (one) => !one.belongsOn(node) && has(host, one) && (one.timers ?? serviceIn(situation, host, one)),
    );
    if (going.length === 0) return [];
    const services = present(going.map((one) => serviceIn(situation, host, one)));
    return step(situation, updateHost, {
      node: node.name,
      edits: going.flatMap(({ files }) => filesOf(host, files)).map(settingAside),
      restart: services.filter(({ unit, launch }) => !unit && !launch),
      disable: [...present(services.map(({ unit }) => unit)), ...going.flatMap(({ timers = [] }) => timers)],
      parts: [{ part: "host", purpose: `stop ${listOf(going.map(({ name }) => name))} for good` }],
    });
  });
}

/** The services by which a master has a share in the endpoint. */
export function endpointServicesOf(situation: Situation, master: HostFacts): HostService[] {
  const balancesApi = (path: string): boolean => balancesPort(master.files[path]?.content ?? "", apiPort(situation));
  return HOST_SERVICES.filter((service) => {
    const paths = filesOf(master, service.paths);
    const serves =
      service.kind === "vip" ? paths.length > 0 : service.kind && !service.local && paths.some(balancesApi);
    return serves && asRunBy(master, situation.distro, service);
  });
}

/** A master's share of the endpoint: keepalived, a balancer or kube-vip, where its sibling runs them. */
export function endpointServicesStep(situation: Situation, node: NodeSpec, host: HostFacts): Step[] {
  const { distro } = situation;
  const cloning = cloningFor(situation, node, "kube-apiserver");
  if (!cloning) return [];
  const { template } = cloning;
  const shared = endpointServicesOf(situation, template);
  const services = shared.filter(
    ({ name, paths }) =>
      !(filesOf(host, paths).length > 0 && host.units[name]?.active && host.components["kube-apiserver"]),
  );
  const pods = podsOf(template, distro).filter(
    ({ path, pod }) =>
      ["kube-vip", ...shared.map((service) => asRunBy(template, distro, service)?.name)].includes(pod.name) &&
      !(path in host.files) &&
      !template.strays.some((stray) => stray.path === path),
  );
  const names = unique([...services.map(({ name }) => name), ...pods.map(({ pod }) => pod.name)]);
  if (names.length === 0) return [];
  const start = present(services.map((service) => asRunBy(template, distro, service))).filter(
    ({ unit, launch }) => unit ?? launch,
  );
  const paths = [...services.flatMap((service) => filesOf(template, service.paths)), ...pods.map(({ path }) => path)];
  const copy = copyOf(cloning, cloneFiles(cloning, paths), { enable: present(start.map(({ unit }) => unit)), start });
  const purpose = `set up ${listOf(names)} like ${template.name}'s`;
  return [
    step(situation, install, { node: node.name, copy, part: "host", purpose, details: describeCopy(cloning, copy) }),
  ];
}
