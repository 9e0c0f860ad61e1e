import type { TlsClient } from "../clients/https.ts";
import { distroNamed } from "../distros/index.ts";
import { isHostAddress, parseAddress, splitHostPort } from "../formats/address.ts";
import { RepairError } from "../problem.ts";
import { kubeconfigAt, pemOf } from "./certificates.ts";
import type { HostFacts } from "./facts.ts";

/** How to reach a server, as seen from its own host. */
export interface LocalEndpoint {
  readonly host: string;
  readonly port: number;
  readonly tls: TlsClient;
}

export function apiPortOf(host: HostFacts | undefined): number {
  return Number(host?.components["kube-apiserver"]?.flags["secure-port"] ?? 6443);
}

export function adminKubeconfigPath(host: HostFacts): string | undefined {
  return distroNamed(host.distro).adminKubeconfigs.find((path) => path in host.files);
}

export function apiEndpoint(host: HostFacts): LocalEndpoint {
  const admin = kubeconfigAt(host, adminKubeconfigPath(host));
  if (!admin) throw new RepairError(`${host.name} has no administrator's kubeconfig`);
  const bound = host.components["kube-apiserver"]?.flags["bind-address"] ?? "";
  const [ca, cert, key] = [pemOf(host, admin.authority), pemOf(host, admin.certificate), pemOf(host, admin.key)];
  return {
    host: isHostAddress(bound) ? bound : "127.0.0.1",
    port: apiPortOf(host),
    tls: { ca, cert, key, name: "kubernetes" },
  };
}

export function etcdEndpoint(host: HostFacts): LocalEndpoint {
  const flags = host.components.etcd?.flags ?? {};
  const urls = (flags["listen-client-urls"] ?? "").split(",").filter((url) => url.startsWith("https:"));
  const listeners = urls.flatMap((url) => splitHostPort(url) ?? []);
  const listener = listeners.find(({ host }) => !isHostAddress(host)) ?? listeners[0];
  if (!listener) throw new RepairError(`${host.name} has no etcd that listens with TLS`);
  const content = (flag: string): string => host.files[flags[flag] ?? ""]?.content ?? "";
  const names = host.certificates.find(({ path }) => path === flags["cert-file"])?.names ?? [];
  // A peer certificate must be good for dialling, which a serving certificate need not be.
  const own = content("peer-trusted-ca-file") === content("trusted-ca-file") ? "peer-" : "";
  return {
    host: listener.host === "0.0.0.0" ? "127.0.0.1" : listener.host,
    port: listener.port,
    tls: {
      ca: content("trusted-ca-file"),
      cert: content(`${own}cert-file`),
      key: content(`${own}key-file`),
      name: names.find((name) => name === "localhost") ?? names.find((name) => !parseAddress(name)) ?? names[0] ?? "",
    },
  };
}
