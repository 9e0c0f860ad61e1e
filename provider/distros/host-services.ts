import { HOSTS_FILE } from "../formats/hosts-file.ts";
import { matchesAny } from "../formats/paths.ts";
import type { Probe, Service } from "../survey/facts.ts";

/** A program beside Kubernetes whose settings name the nodes. It may run as a unit, as a static pod, or by hand. */
export interface HostService extends Service {
  /** Shell patterns of its settings. */
  readonly paths: readonly string[];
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
    launch,
    check: [...launch, "-t", "-q"],
  };
}

export const HOST_SERVICES: readonly HostService[] = [
  {
    name: "haproxy",
    kind: "balancer",
    paths: ["/etc/haproxy"],
    reloads: true,
    check: ["haproxy", "-c", "-q", "-f", "/etc/haproxy/haproxy.cfg"],
  },
  { name: "haproxy", kind: "balancer", local: true, units: [], paths: ["/etc/kubekey/haproxy"] },
  {
    name: "nginx",
    kind: "balancer",
    paths: ["/etc/nginx"],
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
    reloads: true,
    check: ["keepalived", "-t"],
    fussy: true,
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
    check: ["chronyd", "-p"],
    fussy: true,
  },
  { name: "nfs-server", paths: ["/etc/exports", "/etc/exports.d"], apply: ["exportfs", "-ra"] },
  // Its containers outlive a restart. Docker's and CRI-O's might not, and one of them may be etcd.
  { name: "containerd", paths: ["/etc/containerd"], check: ["containerd", "config", "dump"] },
  {
    name: "docker",
    paths: ["/etc/docker/daemon.json", "/etc/docker/certs.d"],
    reloads: true,
    check: ["dockerd", "--validate"],
    fussy: true,
  },
  { name: "crio", paths: ["/etc/containers/registries.conf", "/etc/containers/registries.conf.d"], reloads: true },
];

export const USER_KUBECONFIGS = ["/root/.kube/config", "/home/*/.kube/config"];

/** Files that name addresses, and that no running service has to read again. */
export const PLAIN_FILES = [HOSTS_FILE, "/etc/fstab", "/etc/calico/calicoctl.cfg", "/etc/cni/net.d/*calico.conflist"];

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

/** The settings that daemons which were started by hand name on their command lines. */
export function settingsOfDaemons({ daemons = {} }: Probe): Record<string, string> {
  const named = Object.entries(daemons).map(
    ([name, command]) => [/ -c (\/\S+)/.exec(command)?.[1] ?? "", name] as const,
  );
  return Object.fromEntries(named.filter(([path]) => path));
}

/** The service whose settings a file holds. With `host`, also where that is not their usual place. */
export function hostServiceOf(path: string, host?: Probe): HostService | undefined {
  const daemon = host && settingsOfDaemons(host)[path];
  return HOST_SERVICES.find(({ name, paths }) => matchesAny(path, paths) || name === daemon);
}
