import { dirname } from "node:path";
import { present, sameItems } from "../../collections.ts";
import { namesDialled, withoutComments } from "../../formats/backends.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { matchesAny } from "../../formats/paths.ts";
import { type Component, type HostPart, partOf, type Service, serviceOf } from "../../model/component.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import type { Layout } from "../../model/layout.ts";
import { entriesIn } from "../host/certificates.ts";
import {
  ENVIRONMENT_FILES,
  HOST_SERVICES,
  type HostService,
  hostServiceOf,
  namedSettings,
  PLAIN_FILES,
  USER_KUBECONFIGS,
} from "../host/services.ts";
import { unitFor, unitNamed } from "../host/units.ts";
import { isForeignPem } from "./credentials.ts";
import { asReader, mountsFile, otherPodsOf, runsService } from "./pod-readers.ts";

/** A file that kubemend looks after, and who must restart when it changes. */
export interface ManagedFile {
  readonly path: string;
  readonly part: HostPart;
  readonly readers: readonly Service[];
  /** For /etc/hosts: the services that have looked names up in it. */
  readonly lookups?: readonly { readonly service: Service; readonly names: readonly string[] }[];
}

/** The check must read the settings that the service does. */
export function checkOn(host: Host, service: HostService): readonly string[] | undefined {
  const { check, settingsFlag = "" } = service;
  const named = namedSettings(host, service);
  if (!check || named.length === 0) return check;
  const base = check.includes(settingsFlag) ? check.slice(0, check.indexOf(settingsFlag)) : check;
  return [...base, ...named.flatMap((path) => [settingsFlag, path])];
}

/** A service as this host runs it. One that the node cannot do without counts even while it is stopped. */
export function asRunBy(host: Host, distro: Layout, service: HostService): Service | undefined {
  const { name, units, local, reloads, checkIsAdvisory, apply, launch } = service;
  const unit = unitFor(host, name, units);
  const needed =
    local && host.components.kubelet && Object.keys(host.files).some((path) => matchesAny(path, service.paths));
  const check = checkOn(host, service);
  if (launch && (host.daemons?.[name] ?? (needed && !unit))) return { name, reloads, launch, check };
  if (apply) return unit?.active ? { name, reloads: true, apply } : undefined;
  if (unit && (unit.active || unit.enabled || needed))
    return { name, unit: unit.name, reloads, check, checkIsAdvisory };
  return otherPodsOf(host, distro).find(({ pod }) => pod.name === name || runsService(host, pod, service))?.service;
}

/** The service whose settings a file holds, if this host runs it. */
export function runningHostService(host: Host, distro: Layout, path: string): Service | undefined {
  const service = hostServiceOf(path, host);
  return service && asRunBy(host, distro, service);
}

/** The services that a node cannot do without, and that do not run. */
export function stoppedServices(host: Host, distro: Layout): Service[] {
  return present(HOST_SERVICES.map((service) => (service.local ? asRunBy(host, distro, service) : undefined))).filter(
    ({ name, unit, launch }) => (launch ? !host.daemons?.[name] : unit && !host.units[unit]?.active),
  );
}

function isPlain(host: Host, distro: Layout, cluster: string, path: string): boolean {
  if (distro.ownersFiles?.(host).includes(path)) return true;
  if (matchesAny(path, USER_KUBECONFIGS)) return entriesIn(host, path, cluster).ours.length > 0;
  if (matchesAny(path, distro.installerFiles)) return distro.isOurs?.(host, path, cluster) ?? true;
  if (dirname(path) === distro.manifests) return !host.duplicateManifests.some((duplicate) => duplicate.path === path);
  const addons = distro.addons?.flatMap(({ files }) => files) ?? [];
  return matchesAny(path, [...PLAIN_FILES, ...ENVIRONMENT_FILES, ...addons]) || hostServiceOf(path, host) !== undefined;
}

/** Of the names in /etc/hosts, those that a service looks up. */
function namesUsedBy(host: Host, service: HostService): string[] {
  const known = readHosts(host.files[HOSTS_FILE]?.content ?? "").flatMap(({ names }) => names);
  const settings = Object.entries(host.files).filter(([path]) => hostServiceOf(path, host) === service);
  const used = new Set(
    settings.flatMap(([, { content }]) =>
      service.kind
        ? namesDialled(content)
        : (withoutComments(content)
            .toLowerCase()
            .match(/[\w.-]+/g) ?? []),
    ),
  );
  return known.filter((name) => used.has(name));
}

/** With `etcdGoes`, a file that etcd shares belongs to the others that read it, since nothing more is done for that etcd. */
export function managedFilesOn(host: Host, distro: Layout, cluster: string, { etcdGoes = false } = {}): ManagedFile[] {
  const goes = ({ name }: Component): number => Number(etcdGoes && name === "etcd");
  const components = componentsOf(host).toSorted((left, right) => goes(left) - goes(right));
  const pods = otherPodsOf(host, distro);
  const services = HOST_SERVICES.flatMap((service) => {
    const running = asRunBy(host, distro, service);
    const unit = unitNamed(host, running?.unit ?? "");
    const names = running && service.resolvesOnce ? namesUsedBy(host, service) : [];
    return running ? [{ service, running, names, files: [...(service.reads ?? []), ...(unit?.definition ?? [])] }] : [];
  });
  return Object.keys(host.files).flatMap((path): ManagedFile[] => {
    // A registry's folder is copied whole.
    if (isForeignPem(host, path) && !path.includes("/certs.d/")) return [];
    const mounting = pods.filter(({ pod }) => mountsFile(host, pod, path)).map((pod) => asReader(host, pod, path));
    const readers = components.filter(({ files }) => files.includes(path));
    if (readers[0]) {
      const part = partOf(readers[0].name);
      const own = readers.filter(({ name }) => partOf(name) === part).map(serviceOf);
      return [{ path, part, readers: [...own, ...mounting] }];
    }
    const owner = hostServiceOf(path, host);
    const users = services
      .filter(({ service, files }) => service === owner || files.includes(path))
      .map(({ running }) => running)
      .filter(({ name, unit, launch }) => (unit ?? launch) || !mounting.some((pod) => pod.name === name));
    const resolvers = path === HOSTS_FILE ? services.filter(({ names }) => names.length > 0) : [];
    if (users.length > 0 || isPlain(host, distro, cluster, path)) {
      const lookups = resolvers.map(({ running, names }) => ({ service: running, names }));
      return [{ path, part: "host", readers: [...users, ...mounting], lookups }];
    }
    const isAdmins = distro.adminKubeconfigs.includes(path) && !matchesAny(path, USER_KUBECONFIGS);
    return isAdmins ? [{ path, part: "control-plane", readers: mounting }] : [];
  });
}

/** Who must restart when a file gets this content: its readers, and whoever uses a name that then leads elsewhere. */
export function readersOf(host: Host, { path, readers, lookups = [] }: ManagedFile, content: string): Service[] {
  if (lookups.length === 0) return [...readers];
  const [before = [], after = []] = [host.files[path]?.content ?? "", content].map(readHosts);
  const addresses = (entries: typeof before, name: string): string[] =>
    entries.flatMap(({ address, names }) => (names.includes(name) ? address : []));
  const misled = lookups.filter(({ names }) =>
    names.some((name) => !sameItems(addresses(before, name), addresses(after, name))),
  );
  return [...readers, ...misled.map(({ service }) => service)];
}
