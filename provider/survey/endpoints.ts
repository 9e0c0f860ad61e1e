import type { TlsClient } from "../clients/https.ts";
import { distroNamed } from "../distros/index.ts";
import { isHostAddress, parseAddress, splitHostPort } from "../formats/address.ts";
import { matchesAny } from "../formats/paths.ts";
import { RepairError } from "../problem.ts";
import { clusterOf, findSigner, keysOn, kubeconfigAt, pemOf } from "./certificates.ts";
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

/** An administrator's kubeconfig for this cluster, with a certificate. A user's own may be for another. */
export function adminKubeconfigPath(host: HostFacts, cluster = host.cluster): string | undefined {
  const paths = distroNamed(host.distro).adminKubeconfigs.flatMap((pattern) =>
    Object.keys(host.files).filter((path) => matchesAny(path, [pattern])),
  );
  return paths.find((path) => {
    const kubeconfig = kubeconfigAt(host, path);
    return kubeconfig && pemOf(host, kubeconfig.key) && clusterOf(host, kubeconfig) === cluster;
  });
}

export function adminCredentials(host: HostFacts, cluster = host.cluster): Omit<TlsClient, "name"> | undefined {
  const admin = kubeconfigAt(host, adminKubeconfigPath(host, cluster));
  return (
    admin && { ca: pemOf(host, admin.authority), cert: pemOf(host, admin.certificate), key: pemOf(host, admin.key) }
  );
}

/** Some installers leave no administrator's kubeconfig on a master, but do leave the CA's key. This stays in memory. */
export async function mintCredentials(host: HostFacts): Promise<Omit<TlsClient, "name">> {
  const signer = findSigner(host.cluster ?? "", [host], keysOn(host));
  if (!signer) throw new RepairError(`${host.name} has neither an administrator's kubeconfig nor the CA's key`);
  const { issueAdministrator } = await import("../formats/signing.ts");
  return { ca: signer.certificate, ...(await issueAdministrator(signer)) };
}

export function apiEndpoint(host: HostFacts, credentials: Omit<TlsClient, "name">): LocalEndpoint {
  const bound = host.components["kube-apiserver"]?.flags["bind-address"] ?? "";
  return {
    host: isHostAddress(bound) ? bound : "127.0.0.1",
    port: apiPortOf(host),
    tls: { ...credentials, name: "kubernetes" },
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
