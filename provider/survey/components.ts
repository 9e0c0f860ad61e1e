import { basename, dirname } from "node:path";
import { present, unique } from "../collections.ts";
import type { Distro } from "../distros/distro.ts";
import { settingsOfDaemons } from "../distros/host-services.ts";
import { usualKeyPaths } from "../formats/certificate.ts";
import { etcdFlagsFromEnvironment, etcdFlagsFromFile, type Flags, parseFlags } from "../formats/flags.ts";
import { readKubeconfig } from "../formats/kubeconfig.ts";
import { isInside, matchesAny } from "../formats/paths.ts";
import { readStaticPod, type StaticPod } from "../formats/static-pod.ts";
import { type Component, type ComponentName, COMPONENTS, type HostFacts, type Probe } from "./facts.ts";
import type { Wanted } from "./probe.ts";
import { unitFor } from "./units.ts";

export const DEFAULT_DATA_DIR = "/var/lib/etcd";

// These belong to the operating system or to one run of a program, not to the cluster.
const NOT_OURS =
  /^\/((dev|proc|sys|run|tmp|var\/run|var\/log|usr\/share|usr\/libexec|usr\/local\/share|etc\/ssl\/certs|etc\/pki|etc\/ca-certificates|etc\/kubernetes\/tmp)(\/|$)|etc\/(resolv\.conf|localtime|hosts)$|$)/;

export function podsOf(host: Probe, distro: Distro): { path: string; pod: StaticPod }[] {
  return Object.entries(host.files)
    .filter(([path]) => dirname(path) === distro.manifests)
    .flatMap(([path, { content }]) => {
      const pod = readStaticPod(content);
      return pod ? [{ path, pod }] : [];
    })
    .sort((left, right) => left.path.length - right.path.length);
}

type Definition = Omit<Component, "files">;

function definitionOf(name: ComponentName, host: Probe, pods: ReturnType<typeof podsOf>): Definition | undefined {
  const candidates = pods.filter(({ pod }) => pod.name === name);
  const found = candidates.find(({ path }) => basename(path) === `${name}.yaml`) ?? candidates[0];
  if (found) {
    const { command, image, mounts } = found.pod;
    const flags = parseFlags(command);
    return { name, program: command[0] ?? name, image, mounts, flags, definition: [found.path] };
  }
  const unit = unitFor(host, name);
  if (!unit) return undefined;
  const { command, environment, definition } = unit;
  const flags = { ...(name === "etcd" ? etcdFlagsFromEnvironment(environment) : {}), ...parseFlags(command) };
  const base = { name, unit: unit.name, program: command[0] ?? name, flags, definition, mounts: [] };
  const file = flags["config-file"] ?? "";
  const settings = name === "etcd" ? host.files[file]?.content : undefined;
  // Given a file, etcd heeds nothing else.
  return settings
    ? { ...base, flags: { ...etcdFlagsFromFile(settings), "config-file": file }, definition: [...definition, file] }
    : base;
}

function logsOf(flags: Flags): string[] {
  return Object.entries(flags).flatMap(([name, value]) => (/log-(path|file|dir|outputs)$/.test(name) ? [value] : []));
}

/** The paths that flags name, and those that the named files name in turn. */
function namedPaths({ flags }: Definition, host: Probe): string[] {
  const direct = Object.values(flags).filter((value) => value.startsWith("/") && !logsOf(flags).includes(value));
  const indirect = direct.flatMap((path) => {
    const content = host.files[path]?.content ?? "";
    const kubeconfig = readKubeconfig(content);
    if (kubeconfig) return present([kubeconfig.authority.path, kubeconfig.certificate.path, kubeconfig.key.path]);
    return content.match(/(?<=\b(?:clientCAFile|tlsCertFile|tlsPrivateKeyFile|kubeconfig)"?: *"?)\/[^\s"]+/g) ?? [];
  });
  const authorities = Object.entries(flags).flatMap(([name, path]) => (/ca-?file$/.test(name) ? [path] : []));
  return unique([...direct, ...indirect, ...authorities.flatMap(usualKeyPaths)]).filter(
    (path) => !NOT_OURS.test(path) || path.startsWith("/etc/pki/"),
  );
}

function mountedFolders({ mounts, flags }: Definition): string[] {
  const written = [...logsOf(flags), ...present([flags["data-dir"]])];
  const paths = mounts.map(({ path }) => path).filter((path) => !NOT_OURS.test(path));
  return paths.filter((path) => !written.some((target) => isInside(target, path)));
}

function definitions(host: Probe, distro: Distro): Definition[] {
  const pods = podsOf(host, distro);
  return present(COMPONENTS.map((name) => definitionOf(name, host, pods))).map((definition) =>
    definition.name === "etcd"
      ? { ...definition, dataDir: definition.flags["data-dir"]?.replace(/\/$/, "") ?? DEFAULT_DATA_DIR }
      : definition,
  );
}

export function wantedBy(host: Probe, distro: Distro): Wanted {
  const all = definitions(host, distro);
  const { files = [], folders = [], dataDir } = distro.wanted?.(host) ?? {};
  return {
    files: unique([
      ...files,
      ...Object.keys(settingsOfDaemons(host)),
      ...all.flatMap((definition) => namedPaths(definition, host)),
    ]),
    folders: unique([...folders, ...all.flatMap(mountedFolders)]),
    dataDir: dataDir ?? all.find(({ dataDir }) => dataDir)?.dataDir ?? DEFAULT_DATA_DIR,
  };
}

/** A package's unit is there on a blank host too. It counts once it has been set up for a cluster. */
function isConfigured({ name, unit, flags }: Definition, host: Probe): boolean {
  if (!unit) return true;
  if (name === "etcd") return "initial-advertise-peer-urls" in flags;
  return name !== "kubelet" || (flags.kubeconfig ?? "") in host.files;
}

export function readComponents(host: Probe, distro: Distro): HostFacts["components"] {
  const all = definitions(host, distro).filter((definition) => isConfigured(definition, host));
  const named = all.map((definition) => [
    ...definition.definition,
    ...namedPaths(definition, host),
    ...Object.keys(host.files).filter((path) => matchesAny(path, distro.unnamedFiles[definition.name] ?? [])),
  ]);
  // A file that is only mounted belongs to the component with the nearest mount.
  const mounts = all.flatMap((owner) => mountedFolders(owner).map((folder) => ({ owner, folder })));
  mounts.sort((left, right) => right.folder.length - left.folder.length);
  const unnamed = Object.keys(host.files).filter(
    (path) =>
      !named.flat().includes(path) &&
      !isInside(path, distro.manifests) &&
      !matchesAny(path, distro.adminKubeconfigs) &&
      !NOT_OURS.test(path),
  );
  const components = all.map((definition, index) => {
    const mounted = unnamed.filter((path) => mounts.find(({ folder }) => isInside(path, folder))?.owner === definition);
    const files = unique([...(named[index] ?? []), ...mounted]).filter((path) => path in host.files);
    return [definition.name, { ...definition, files }] as const;
  });
  return Object.fromEntries(components);
}

export function straysOf(host: Probe, distro: Distro, components: HostFacts["components"]): HostFacts["strays"] {
  const pods = podsOf(host, distro);
  const inUse = (name: string): string | undefined =>
    components[name as ComponentName]?.definition[0] ?? pods.find(({ pod }) => pod.name === name)?.path;
  return pods.filter(({ path, pod }) => path !== inUse(pod.name)).map(({ path, pod }) => ({ path, pod: pod.name }));
}

export function hasEtcdPod({ components }: HostFacts): boolean {
  return Boolean(components.etcd?.image);
}
