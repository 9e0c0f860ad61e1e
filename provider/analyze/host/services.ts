import { FSTAB } from "../../formats/fstab.ts";
import { HOSTS_FILE } from "../../formats/hosts-file.ts";
import { isInside, matchesAny } from "../../formats/paths.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import type { Service } from "../../model/component.ts";
import type { Probe } from "../../model/probe.ts";
import { unitFor } from "./units.ts";

/** A program beside Kubernetes whose settings name the nodes. It may run as a unit, as a static pod, or by hand. */
export interface HostService extends Service {
  /** Shell patterns of its settings. */
  readonly paths: readonly string[];
  /** The option by which its command line names settings. */
  readonly settingsFlag?: string;
  /** It looks up the names in its settings only when it reads those. */
  readonly resolvesOnce?: boolean;
  /** Files that it reads too, though they are not its own. */
  readonly reads?: readonly string[];
  /** The names that its unit may have, if not just its own. */
  readonly units?: readonly string[];
  readonly kind?: "balancer" | "vip";
  /** It serves its own host alone, and that host is no working node without it. */
  readonly local?: boolean;
}

// Debian's unit names the folder on the command line, so the main file alone would pass.
const CHECK_DNSMASQ =
  '[ ! -d /etc/dnsmasq.d ] || set -- -7 /etc/dnsmasq.d,.dpkg-dist,.dpkg-old,.dpkg-new,.rpmnew,.rpmsave,.rpmorig; exec dnsmasq --test "$@"';

/** nginx under a name, and in a folder, of its own. */
function renamedNginx(name: string): HostService {
  const launch = [`/etc/${name}/sbin/${name}`, "-c", `/etc/${name}/conf/${name}.conf`, "-p", `/etc/${name}`];
  return {
    name,
    kind: "balancer",
    paths: [`/etc/${name}/conf`],
    reloads: true,
    resolvesOnce: true,
    launch,
    check: [...launch, "-t", "-q"],
  };
}

export const HOST_SERVICES: readonly HostService[] = [
  {
    name: "haproxy",
    kind: "balancer",
    paths: ["/etc/haproxy"],
    settingsFlag: "-f",
    resolvesOnce: true,
    reloads: true,
    // With -q it would not say what it rejects.
    check: ["haproxy", "-c", "-f", "/etc/haproxy/haproxy.cfg"],
  },
  {
    name: "haproxy",
    kind: "balancer",
    local: true,
    units: [],
    paths: ["/etc/kubekey/haproxy"],
    settingsFlag: "-f",
    resolvesOnce: true,
  },
  {
    name: "nginx",
    kind: "balancer",
    paths: ["/etc/nginx"],
    settingsFlag: "-c",
    resolvesOnce: true,
    reloads: true,
    launch: ["nginx"],
    check: ["nginx", "-t", "-q"],
  },
  { ...renamedNginx("kube-lb"), local: true },
  renamedNginx("l4lb"),
  {
    name: "keepalived",
    kind: "vip",
    paths: ["/etc/keepalived"],
    settingsFlag: "-f",
    reloads: true,
    check: ["keepalived", "-t"],
    checkIsAdvisory: true,
  },
  { name: "kube-proxy", local: true, paths: ["/var/lib/kube-proxy/*.yaml", "/etc/kubernetes/kube-proxy.kubeconfig"] },
  {
    name: "dnsmasq",
    paths: ["/etc/dnsmasq.conf", "/etc/dnsmasq.d"],
    reads: [HOSTS_FILE],
    check: ["sh", "-c", CHECK_DNSMASQ],
  },
  {
    name: "chronyd",
    units: ["chronyd", "chrony"],
    paths: ["/etc/chrony.conf", "/etc/chrony/*.conf", "/etc/chrony/*.d"],
    resolvesOnce: true,
    check: ["chronyd", "-p"],
    checkIsAdvisory: true,
  },
  { name: "nfs-server", paths: ["/etc/exports", "/etc/exports.d"], resolvesOnce: true, apply: ["exportfs", "-ra"] },
  // Its containers outlive a restart. Docker's and CRI-O's might not, and one of them may be etcd.
  { name: "containerd", paths: ["/etc/containerd"], check: ["containerd", "config", "dump"] },
  {
    name: "docker",
    paths: ["/etc/docker/daemon.json", "/etc/docker/certs.d"],
    reloads: true,
    check: ["dockerd", "--validate"],
    checkIsAdvisory: true,
  },
  { name: "crio", paths: ["/etc/containers/registries.conf", "/etc/containers/registries.conf.d"], reloads: true },
];

export const USER_KUBECONFIGS = ["/root/.kube/config", "/home/*/.kube/config"];

/** From one of these, cloud-init may write /etc/hosts at every boot. */
const HOSTS_TEMPLATES = "/etc/cloud/templates/hosts.*.tmpl";

/** Files that name addresses, and that no running service has to read again. */
export const PLAIN_FILES = [
  HOSTS_FILE,
  HOSTS_TEMPLATES,
  FSTAB,
  "/etc/calico/calicoctl.cfg",
  "/etc/cni/net.d/*calico.conflist",
];

/** Looked after only if they set NO_PROXY. */
export const ENVIRONMENT_FILES = [
  "/etc/environment",
  "/etc/profile",
  "/etc/profile.d/*",
  "/etc/bashrc",
  "/etc/bash.bashrc",
  "/etc/sysconfig/proxy",
  "/etc/systemd/system.conf",
  "/etc/systemd/system.conf.d/*",
  "/root/.bashrc",
];

/** The paths that follow an option on a command line. */
export function valuesOf(flag: string | undefined, command: readonly string[]): string[] {
  return command.filter((word, index) => index > 0 && command[index - 1] === flag && word.startsWith("/"));
}

/** The settings that a service's command line names, whether it was started by hand or by a unit. */
export function namedSettings(host: Probe, { name, units, settingsFlag }: HostService): string[] {
  if (!settingsFlag) return [];
  return valuesOf(settingsFlag, host.daemons?.[name]?.split(" ") ?? unitFor(host, name, units)?.command ?? []);
}

function findSettings(host: Probe): Record<string, string> {
  const named = HOST_SERVICES.flatMap((service) =>
    namedSettings(host, service).map((path) => [path, service.name] as const),
  );
  const mounted = Object.entries(host.files)
    .filter(([path]) => /\/manifests\/[^/]+$/.test(path))
    .flatMap(([, { content }]) => Object.entries(readStaticPod(content)?.hostPaths ?? {}))
    .flatMap(([mountPath, path]) => {
      const name = /\/etc\/(haproxy|nginx|keepalived)(\/|$)/.exec(mountPath)?.[1];
      return name ? [[path, name] as const] : [];
    });
  return Object.fromEntries([...named, ...mounted].filter(([path]) => !hostServiceOf(path)));
}

// It is asked for once for each of a host's files.
const elsewhere = new WeakMap<Probe, Record<string, string>>();

/** The balancers' settings that are not in their usual place: what a command line names, or a static pod mounts. */
export function settingsOfDaemons(host: Probe): Record<string, string> {
  const settings = elsewhere.get(host) ?? findSettings(host);
  elsewhere.set(host, settings);
  return settings;
}

/** The service whose settings a file holds. With `host`, also where that is not their usual place. */
export function hostServiceOf(path: string, host?: Probe): HostService | undefined {
  const usual = HOST_SERVICES.find(({ paths }) => matchesAny(path, paths));
  if (usual || !host) return usual;
  const [, daemon] = Object.entries(settingsOfDaemons(host)).find(([place]) => isInside(path, place)) ?? [];
  return HOST_SERVICES.find(({ name }) => name === daemon);
}
