import { basename, dirname, posix } from "node:path";
import { present, unique } from "../../collections.ts";
import { hostOf, parseAddress } from "../../formats/address.ts";
import { usualKeyPaths } from "../../formats/certificate.ts";
import { etcdFlagsFromEnvironment, etcdFlagsFromFile, type Flags, parseFlags } from "../../formats/flags.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { readWorkingHost, WORKING_FILE } from "../../formats/last-working.ts";
import { isInside, matchesAny } from "../../formats/paths.ts";
import { pathOnHost, readStaticPod, type StaticPod } from "../../formats/static-pod.ts";
import { readYaml } from "../../formats/text.ts";
import { type Component, type ComponentName, COMPONENTS, type Components } from "../../model/component.ts";
import { DEFAULT_CLIENT_URL, DEFAULT_PEER_URL, type Host } from "../../model/host.ts";
import type { Layout } from "../../model/layout.ts";
import type { EtcdFolders, Probe, Wanted } from "../../model/probe.ts";
import { settingsOfDaemons } from "./services.ts";
import { unitFor } from "./units.ts";

// These belong to the operating system or to one run of a program, not to the cluster.
const NOT_OURS =
  /^\/((dev|proc|sys|run|tmp|var\/run|var\/log|usr\/share|usr\/libexec|usr\/local\/share|etc\/ssl\/certs|etc\/pki|etc\/ca-certificates|etc\/kubernetes\/tmp)(\/|$)|etc\/(resolv\.conf|localtime|hosts)$|$)/;

/** Whether the probe asks for a path that a component names. If so, a file that it does not have is missing. */
export function isProbed(path: string): boolean {
  return path.startsWith("/") && (!NOT_OURS.test(path) || path.startsWith("/etc/pki/"));
}

export function podsOf(host: Probe, distro: Layout): { path: string; pod: StaticPod }[] {
  return Object.entries(host.files)
    .filter(([path]) => dirname(path) === distro.manifests)
    .flatMap(([path, { content }]) => {
      const pod = readStaticPod(content);
      return pod ? [{ path, pod }] : [];
    })
    .sort((left, right) => left.path.length - right.path.length);
}

type Definition = Omit<Component, "files">;

/** How a pod or a unit starts a program. */
interface Launch extends Omit<Definition, "flags" | "program"> {
  readonly command: readonly string[];
  readonly environment: Flags;
  /** Turns a path as the program sees it into one on the host. */
  readonly onHost: (path: string) => string;
}

function launchOf(name: ComponentName, host: Probe, pods: ReturnType<typeof podsOf>): Launch | undefined {
  const candidates = pods.filter(({ pod }) => pod.name === name);
  const found = candidates.find(({ path }) => basename(path) === `${name}.yaml`) ?? candidates[0];
  if (found) {
    const { command, environment, image, mounts } = found.pod;
    const onHost = (path: string): string => pathOnHost(found.pod, posix.resolve("/", path));
    return { name, command, environment, image, mounts, onHost, definition: [found.path] };
  }
  const unit = unitFor(host, name);
  if (!unit) return undefined;
  const { command, environment, definition, workingDirectory } = unit;
  const onHost = (path: string): string => posix.resolve("/", workingDirectory, path);
  return { name, unit: unit.name, command, environment, definition, onHost, mounts: [] };
}

function definitionOf({ command, environment, onHost, ...launch }: Launch, host: Probe): Definition {
  const withHostPaths = (flags: Flags): Flags =>
    Object.fromEntries(
      Object.entries(flags).map(([name, value]) => [name, value.startsWith("/") ? onHost(value) : value]),
    );
  const base = { ...launch, program: command[0] ?? launch.name };
  if (launch.name !== "etcd") return { ...base, flags: withHostPaths(parseFlags(command)) };
  const given = { ...etcdFlagsFromEnvironment(environment), ...parseFlags(command) };
  const file = given["config-file"] ? onHost(given["config-file"]) : "";
  const settings = host.files[file]?.content;
  // Given a file, etcd heeds nothing else.
  const flags = settings ? etcdFlagsFromFile(settings) : given;
  return {
    ...base,
    flags: { ...withHostPaths(flags), ...(file && { "config-file": file }) },
    definition: settings ? [...launch.definition, file] : launch.definition,
    dataDir: onHost(flags["data-dir"] || `${flags.name ?? "default"}.etcd`),
    walDir: flags["wal-dir"] ? onHost(flags["wal-dir"]) : undefined,
  };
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
    (path) => isProbed(path) || (path !== "" && !path.startsWith("/")),
  );
}

function mountedFolders({ mounts, flags, dataDir, walDir }: Definition): string[] {
  const written = [...logsOf(flags), ...present([dataDir, walDir])];
  const paths = mounts.map(({ path }) => path).filter((path) => !NOT_OURS.test(path));
  return paths.filter((path) => !written.some((target) => isInside(target, path)));
}

function definitions(host: Probe, distro: Layout): Definition[] {
  const pods = podsOf(host, distro);
  return present(COMPONENTS.map((name) => launchOf(name, host, pods))).map((launch) => definitionOf(launch, host));
}

/** The names in a component's URLs and in its kubeconfig's. */
export function namesDialledBy({ flags }: Pick<Component, "flags">, host: Probe): string[] {
  const server = readKubeconfig(host.files[flags.kubeconfig ?? ""]?.content ?? "")?.server;
  const urls = [server, flags["etcd-servers"], flags["initial-advertise-peer-urls"]].join().match(/https?:[^,]+/g);
  return (urls ?? [])
    .map(hostOf)
    .filter((name) => /^\w[\w.-]*$/.test(name) && !parseAddress(name) && name !== "localhost");
}

function unlistedNames(all: readonly Definition[], host: Probe, distro: Layout): string[] {
  const listed = readHosts(host.files[HOSTS_FILE]?.content ?? "").flatMap(({ names }) => names);
  const admin = { flags: { kubeconfig: distro.adminKubeconfigs[0] ?? "" } };
  return unique([...all, admin].flatMap((one) => namesDialledBy(one, host))).filter((name) => !listed.includes(name));
}

/** Names no folders for etcd unless the host's settings do. */
export function wantedBy(host: Probe, distro: Layout): Omit<Wanted, "dataDir"> & Partial<EtcdFolders> {
  const all = definitions(host, distro);
  const { files = [], folders = [], dataDir, walDir } = distro.wanted?.(host) ?? {};
  const etcd = all.find((one) => one.name === "etcd" && isConfigured(one, all, host, distro));
  const last = readWorkingHost(host.files[WORKING_FILE]?.content);
  return {
    names: unlistedNames(all, host, distro),
    files: unique([
      ...files,
      ...Object.keys(last?.files ?? {}),
      ...all.flatMap((definition) => namedPaths(definition, host)),
    ]),
    folders: unique([
      ...folders,
      ...Object.keys(settingsOfDaemons(host)),
      ...all.flatMap(({ flags }) => flags["config-dir"] ?? []),
      ...all.flatMap(mountedFolders),
    ]),
    ...(dataDir
      ? { dataDir, walDir }
      : { dataDir: (etcd ?? last?.etcd)?.dataDir, walDir: (etcd ?? last?.etcd)?.walDir }),
  };
}

/** A package's unit is there on a blank host too. It counts once it has been set up for a cluster. */
function isConfigured(
  { name, unit, flags }: Definition,
  all: readonly Definition[],
  host: Probe,
  distro: Layout,
): boolean {
  if (!unit) return true;
  if (name === "etcd") {
    // Packages come with the default client URL spelled out. A lone master's own etcd may need no other.
    const dialled = all.find((other) => other.name === "kube-apiserver")?.flags["etcd-servers"] ?? "";
    const servesMaster = /^http:\/\/(localhost|127\.0\.0\.1):2379$/.test(dialled);
    const listensElsewhere = (flags["listen-client-urls"] ?? DEFAULT_CLIENT_URL) !== DEFAULT_CLIENT_URL;
    return "initial-advertise-peer-urls" in flags || listensElsewhere || servesMaster;
  }
  if (name !== "kubelet" || (flags.kubeconfig ?? "") in host.files) return true;
  // A reset takes the settings and the certificate too. With those still there, one file is lost.
  const settings = readYaml<{ tlsCertFile?: unknown }>(host.files[flags.config ?? ""]?.content ?? "");
  const certificate = distro.kubeletClientPem ?? String(settings?.tlsCertFile);
  return !distro.setsUpHosts && "kubeconfig" in flags && Boolean(settings) && certificate in host.files;
}

export function readComponents(host: Probe, distro: Layout): Components {
  const all = definitions(host, distro).filter((definition, _, others) =>
    isConfigured(definition, others, host, distro),
  );
  const named = all.map((definition) => [
    ...definition.definition,
    ...namedPaths(definition, host),
    ...Object.keys(host.files).filter((path) => matchesAny(path, distro.unnamedFiles?.[definition.name] ?? [])),
  ]);
  // A file that is only mounted belongs to the component with the nearest mount.
  const mounts = all.flatMap((owner) => mountedFolders(owner).map((folder) => ({ owner, folder })));
  mounts.sort((left, right) => right.folder.length - left.folder.length);
  const unnamed = Object.keys(host.files).filter(
    (path) =>
      !named.flat().includes(path) &&
      !(distro.manifests && isInside(path, distro.manifests)) &&
      !matchesAny(path, distro.adminKubeconfigs) &&
      !NOT_OURS.test(path),
  );
  const components = all.map((definition, index) => {
    const mounted = unnamed.filter((path) => mounts.find(({ folder }) => isInside(path, folder))?.owner === definition);
    const files = unique([...(named[index] ?? []), ...mounted]).filter((path) => path in host.files);
    const defaults: Flags = definition.name === "etcd" ? { "initial-advertise-peer-urls": DEFAULT_PEER_URL } : {};
    return [definition.name, { ...definition, flags: { ...defaults, ...definition.flags }, files }] as const;
  });
  return Object.fromEntries(components);
}

export function duplicateManifestsOn(host: Probe, distro: Layout, components: Components): Host["duplicateManifests"] {
  const pods = podsOf(host, distro);
  const inUse = (name: string): string | undefined =>
    components[name as ComponentName]?.definition[0] ?? pods.find(({ pod }) => pod.name === name)?.path;
  return pods.filter(({ path, pod }) => path !== inUse(pod.name)).map(({ path, pod }) => ({ path, pod: pod.name }));
}
