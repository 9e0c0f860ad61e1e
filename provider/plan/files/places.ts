import { dirname } from "node:path";
import { unique } from "../../collections.ts";
import type { Distro } from "../../distros/distro.ts";
import { hostServiceOf, USER_KUBECONFIGS } from "../../distros/host-services.ts";
import { HOSTS_FILE } from "../../formats/hosts-file.ts";
import { clusterOf, kubeconfigAt } from "../../survey/certificates.ts";
import { podsOf } from "../../survey/components.ts";
import { type Component, type ComponentName, COMPONENTS, type HostFacts, type Service } from "../../survey/facts.ts";
import type { Part } from "../owner.ts";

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

export function serviceOf({ name, unit, dataDir, kubeletUnit, process, reloads, check }: Service): Service {
  return { name, unit, dataDir, kubeletUnit, process, reloads, check };
}

/** A balancer or VIP daemon as this host runs it, if it does. */
export function runningHostService(host: HostFacts, distro: Distro, path: string): Service | undefined {
  const service = hostServiceOf(path);
  const unit = host.units[service?.name ?? ""];
  if (service && (unit?.active || unit?.enabled)) return serviceOf(service);
  return service && podsOf(host, distro).some(({ pod }) => pod.name === service.name)
    ? { name: service.name }
    : undefined;
}

export function placesOf(host: HostFacts, distro: Distro, cluster: string): Place[] {
  const components = componentsOf(host);
  const matches = (path: string, patterns: readonly string[]): boolean =>
    patterns.some((one) => new RegExp(`^${one.replaceAll(".", "\\.").replaceAll("*", "[^/]*")}$`).test(path));
  return unique(Object.keys(host.files)).flatMap((path): Place[] => {
    const readers = components.filter(({ files }) => files.includes(path));
    if (readers[0]) {
      const part = partOf(readers[0].name);
      return [{ path, part, readers: readers.filter(({ name }) => partOf(name) === part).map(serviceOf) }];
    }
    if (distro.adminKubeconfigs.includes(path)) return [{ path, part: "control-plane", readers: [] }];
    const service = runningHostService(host, distro, path);
    if (service) return [{ path, part: "host", readers: [service] }];
    const known =
      path === HOSTS_FILE ||
      matches(path, distro.installerFiles) ||
      (dirname(path) === distro.manifests && !host.strays.some((stray) => stray.path === path)) ||
      (matches(path, USER_KUBECONFIGS) && clusterOf(host, kubeconfigAt(host, path)) === cluster);
    return known ? [{ path, part: "host", readers: [] }] : [];
  });
}
