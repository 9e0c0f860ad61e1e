import { dirname } from "node:path";
import { present } from "../../collections.ts";
import type { Distro } from "../../distros/distro.ts";
import {
  ENVIRONMENT_FILES,
  HOST_SERVICES,
  type HostService,
  hostServiceOf,
  PLAIN_FILES,
  settingsOfDaemons,
  USER_KUBECONFIGS,
} from "../../distros/host-services.ts";
import { matchesAny } from "../../formats/paths.ts";
import { clusterOf, kubeconfigAt } from "../../survey/certificates.ts";
import { podsOf } from "../../survey/components.ts";
import { type Component, type ComponentName, COMPONENTS, type HostFacts, type Service } from "../../survey/facts.ts";
import { unitFor, unitNamed } from "../../survey/units.ts";
import type { Part } from "../owner.ts";
import { isForeignPem } from "./credentials.ts";

/** A file that kubemend looks after, and who must restart when it changes. */
export interface Place {
  readonly path: string;
  readonly part: Part;
  readonly readers: readonly Service[];
}

export function partOf(name: ComponentName): Part {
  return name === "etcd" || name === "kubelet" ? name : "control-plane";
}

export function componentsOf(host: HostFacts): Component[] {
  return COMPONENTS.flatMap((name) => host.components[name] ?? []);
}

export function serviceOf({ name, unit, dataDir, kubeletUnit, process }: Service): Service {
  return { name, unit, dataDir, kubeletUnit, process };
}

/** A service as this host runs it. One that the node cannot do without counts even while it is stopped. */
export function asRunBy(host: HostFacts, distro: Distro, service: HostService): Service | undefined {
  const { name, units, local, reloads, check, fussy, apply, launch } = service;
  const unit = unitFor(host, name, units);
  const needed =
    local && host.components.kubelet && Object.keys(host.files).some((path) => matchesAny(path, service.paths));
  if (launch && (host.daemons?.[name] ?? (needed && !unit))) {
    const elsewhere = Object.keys(settingsOfDaemons(host)).filter((path) => hostServiceOf(path, host) === service);
    return { name, reloads, launch, check: check && [...check, ...elsewhere.flatMap((path) => ["-c", path])] };
  }
  if (apply) return unit?.active ? { name, reloads: true, apply } : undefined;
  if (unit && (unit.active || unit.enabled || needed)) return { name, unit: unit.name, reloads, check, fussy };
  return podsOf(host, distro).some(({ pod }) => pod.name === name) ? { name } : undefined;
}

/** The service whose settings a file holds, if this host runs it. */
export function runningHostService(host: HostFacts, distro: Distro, path: string): Service | undefined {
  const service = hostServiceOf(path, host);
  return service && asRunBy(host, distro, service);
}

/** The services that a node cannot do without, and that do not run. */
export function stoppedServices(host: HostFacts, distro: Distro): Service[] {
  return present(HOST_SERVICES.map((service) => (service.local ? asRunBy(host, distro, service) : undefined))).filter(
    ({ name, unit, launch }) => (launch ? !host.daemons?.[name] : unit && !host.units[unit]?.active),
  );
}

function isPlain(host: HostFacts, distro: Distro, cluster: string, path: string): boolean {
  if (matchesAny(path, USER_KUBECONFIGS)) return clusterOf(host, kubeconfigAt(host, path)) === cluster;
  if (matchesAny(path, distro.installerFiles)) return distro.isOurs?.(host, path, cluster) ?? true;
  if (dirname(path) === distro.manifests) return !host.strays.some((stray) => stray.path === path);
  const companions = distro.companions?.flatMap(({ files }) => files) ?? [];
  return (
    matchesAny(path, [...PLAIN_FILES, ...ENVIRONMENT_FILES, ...companions]) || hostServiceOf(path, host) !== undefined
  );
}

export function placesOf(host: HostFacts, distro: Distro, cluster: string): Place[] {
  const components = componentsOf(host);
  const services = HOST_SERVICES.flatMap((service) => {
    const running = asRunBy(host, distro, service);
    const unit = unitNamed(host, running?.unit ?? "");
    return running ? [{ service, running, files: [...(service.reads ?? []), ...(unit?.definition ?? [])] }] : [];
  });
  return Object.keys(host.files).flatMap((path): Place[] => {
    // A registry's folder is copied whole.
    if (isForeignPem(host, path) && !path.includes("/certs.d/")) return [];
    const readers = components.filter(({ files }) => files.includes(path));
    if (readers[0]) {
      const part = partOf(readers[0].name);
      return [{ path, part, readers: readers.filter(({ name }) => partOf(name) === part).map(serviceOf) }];
    }
    const owner = hostServiceOf(path, host);
    const users = services.filter(({ service, files }) => service === owner || files.includes(path));
    if (users.length > 0 || isPlain(host, distro, cluster, path))
      return [{ path, part: "host", readers: users.map(({ running }) => running) }];
    const isAdmins = distro.adminKubeconfigs.includes(path) && !matchesAny(path, USER_KUBECONFIGS);
    return isAdmins ? [{ path, part: "control-plane", readers: [] }] : [];
  });
}
