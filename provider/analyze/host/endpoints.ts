import { present } from "../../collections.ts";
import { isHostAddress, parseAddress, splitHostPort } from "../../formats/address.ts";
import { certificateBlocksIn, parseCertificate } from "../../formats/certificate.ts";
import { matchesAny } from "../../formats/paths.ts";
import type { Port, TlsClient } from "../../model/connection.ts";
import { DEFAULT_CLIENT_URL, type Host } from "../../model/host.ts";
import { RepairError } from "../../problem.ts";
import { clusterOf, kubeconfigAt, pemOf } from "./certificates.ts";

export type ClientCredentials = Pick<TlsClient, "ca" | "cert" | "key">;

export function apiPortOf(host: Host | undefined): number {
  return Number(host?.components["kube-apiserver"]?.flags["secure-port"] ?? 6443);
}

/** An administrator's kubeconfig for this cluster, with a certificate. A user's own may be for another. */
export function adminKubeconfigPath(host: Host, cluster = host.cluster): string | undefined {
  const paths = host.layout.adminKubeconfigs.flatMap((pattern) =>
    Object.keys(host.files).filter((path) => matchesAny(path, [pattern])),
  );
  return paths.find((path) => {
    const kubeconfig = kubeconfigAt(host, path);
    return kubeconfig && pemOf(host, kubeconfig.key) && clusterOf(host, kubeconfig) === cluster;
  });
}

export function adminCredentials(host: Host, cluster = host.cluster): ClientCredentials | undefined {
  const admin = kubeconfigAt(host, adminKubeconfigPath(host, cluster));
  return (
    admin && { ca: pemOf(host, admin.authority), cert: pemOf(host, admin.certificate), key: pemOf(host, admin.key) }
  );
}

/** Whether a certificate has expired or has yet to begin, by the host's clock unless `offset` gives another. */
export function isOutOfDate(host: Host, pem: string | undefined, offset = host.clockOffset): boolean {
  const { validFrom = "", validTo = "" } = parseCertificate(pem) ?? {};
  return Date.parse(validTo) < Date.now() + offset || Date.parse(validFrom) > Date.now() + offset;
}

/** Whether every CA in a file is out of date, so that its reader lets no client in. */
export function trustsNobody(host: Host, path = ""): boolean {
  const authorities = certificateBlocksIn(host.files[path]?.content ?? "");
  return authorities.length > 0 && authorities.every((pem) => isOutOfDate(host, pem));
}

/** We verify a server by our own clock. */
function failsVerification(host: Host, ...chain: (string | undefined)[]): boolean {
  return chain.some((pem) => isOutOfDate(host, pem) || isOutOfDate(host, pem, 0));
}

/** A server on every address is dialled on loopback. */
function dialled({ host, port }: Port): Port {
  return { host: { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host, port };
}

export function apiListener(host: Host): Port {
  const bound = parseAddress(host.components["kube-apiserver"]?.flags["bind-address"] ?? "");
  // Go listens on both families for either wildcard.
  return { host: bound && (isHostAddress(bound) || bound === "::1") ? bound : "127.0.0.1", port: apiPortOf(host) };
}

export function apiEndpoint(host: Host, credentials: ClientCredentials): Port & { tls: TlsClient } {
  const own = host.files[host.components["kube-apiserver"]?.flags["tls-cert-file"] ?? ""]?.content;
  return {
    ...apiListener(host),
    tls: { ...credentials, name: "kubernetes", expired: failsVerification(host, own, credentials.ca) },
  };
}

export interface EtcdUrl extends Port {
  readonly secure: boolean;
}

/** Of the URLs in a flag, the best to dial on the host itself: one that it has, with TLS, on loopback. */
function bestOf(host: Host, urls = ""): EtcdUrl | undefined {
  const rank = (url: EtcdUrl): number =>
    isHostAddress(url.host) && !host.interfaces.some(({ address }) => address === url.host)
      ? 4
      : Number(!url.secure) * 2 + Number(isHostAddress(url.host));
  return (urls.match(/https?:[^,\s]+/g) ?? [])
    .flatMap((url) =>
      present([splitHostPort(url)]).map((one) => ({ ...dialled(one), secure: url.startsWith("https") })),
    )
    .sort((left, right) => rank(left) - rank(right))[0];
}

export function etcdListener(host: Host): EtcdUrl {
  const urls = host.components.etcd?.flags["listen-client-urls"] ?? DEFAULT_CLIENT_URL;
  const best = bestOf(host, urls);
  if (!best) throw new RepairError(`it listens only at ${urls}, and kubemend needs an http or https URL`);
  return best;
}

export function etcdPeerListener(host: Host): Port {
  return bestOf(host, host.components.etcd?.flags["listen-peer-urls"]) ?? { host: "localhost", port: 2380 };
}

/** Where etcd serves HTTP apart from its client URLs, which may then speak gRPC only. */
export function etcdMetricsListener(host: Host): EtcdUrl | undefined {
  const flags = host.components.etcd?.flags ?? {};
  return bestOf(host, flags["listen-metrics-urls"]) ?? bestOf(host, flags["listen-client-http-urls"]);
}

/** The member's own certificate serves as a client's. */
export function etcdClientPaths(host: Host): { ca?: string; cert?: string; key?: string } {
  const flags = host.components.etcd?.flags ?? {};
  const { authority } = host.certificates.find(({ path }) => path === flags["cert-file"]) ?? {};
  const ca =
    flags["trusted-ca-file"] ?? host.authorities.find(({ id }) => id === authority)?.path ?? flags["cert-file"];
  const [trusted, ofPeers] = [ca, flags["peer-trusted-ca-file"]].map((path) => host.files[path ?? ""]?.content);
  // A peer certificate must be good for dialling, which a serving certificate need not be.
  const own = trusted !== undefined && ofPeers === trusted ? "peer-" : "";
  return { ca, cert: flags[`${own}cert-file`], key: flags[`${own}key-file`] };
}

export function etcdTls(host: Host): TlsClient {
  const flags = host.components.etcd?.flags ?? {};
  const content = (path: string | undefined, usual: string): string => {
    const file = host.files[path ?? ""];
    if (file) return file.content;
    const flag = [usual, `peer-${usual}`].find((one) => path && flags[one] === path);
    throw new RepairError(flag ? `${path}, its --${flag}, is missing` : `it has TLS, but no --${usual}`);
  };
  const paths = etcdClientPaths(host);
  const { names = [] } = host.certificates.find(({ path }) => path === flags["cert-file"]) ?? {};
  const ca = content(paths.ca, "trusted-ca-file" in flags ? "trusted-ca-file" : "cert-file");
  return {
    ca,
    cert: content(paths.cert, "cert-file"),
    key: content(paths.key, "key-file"),
    name: names.find((name) => name === "localhost") ?? names.find((name) => !parseAddress(name)) ?? names[0] ?? "",
    expired: failsVerification(host, content(flags["cert-file"], "cert-file"), ca),
  };
}
