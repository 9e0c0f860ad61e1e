// Expiry is the only revocation that Kubernetes has, so a certificate is signed only if it is known to be the cluster's.
import { present } from "../../collections.ts";
import { parseCertificate, pemBlocksIn } from "../../formats/certificate.ts";
import { matchesAny } from "../../formats/paths.ts";
import type { Component } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import type { Certificate } from "../../model/probe.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { USER_KUBECONFIGS } from "../host/services.ts";

/** The flags that name a component's own certificates. */
const CREDENTIAL_FLAG = /(^|-)(cert-?file|client-certificate)$|^(authentication-|authorization-)?kubeconfig$/;

/** The common names that installers give to the cluster's parts. */
const PARTS =
  /^(system:node:.+|system:kube-(proxy|scheduler|controller-manager)|kube-etcd-healthcheck-client|kube-apiserver-etcd-client|etcd-(member|admin|node)-.+|etcd|kubernetes|aggregator|calico)$/;

/** The files that some of a component's flags name, and the certificates that those name in turn. */
function namedBy(host: Host, { flags }: Component, wanted: (flag: string) => boolean): string[] {
  const paths = Object.entries(flags).flatMap(([name, value]) => (wanted(name) ? value.split(/[,:]/) : []));
  return [...paths, ...present(paths.map((path) => kubeconfigAt(host, path)?.certificate.path))];
}

/** The administrators' kubeconfigs that the installer keeps outside of anyone's home. */
export function adminKubeconfigsOn(host: Host): string[] {
  const patterns = host.layout.adminKubeconfigs.filter((path) => !USER_KUBECONFIGS.includes(path));
  return Object.keys(host.files).filter((path) => matchesAny(path, patterns));
}

/** Whether the cluster does not work without the certificate in this file. */
export function isNeeded(host: Host, path: string): boolean {
  const { kubelet } = host.components;
  const served = /\btlsCertFile"?: *["']?([^\s"']+)/.exec(host.files[kubelet?.flags.config ?? ""]?.content ?? "")?.[1];
  const named = Object.values(host.components).flatMap((one) =>
    namedBy(host, one, (flag) => CREDENTIAL_FLAG.test(flag)),
  );
  return [served, ...named, ...adminKubeconfigsOn(host)].includes(path);
}

/** Whether a file holds the key of one of this host's administrators' kubeconfigs. */
function isAdminsCopy(host: Host, path: string): boolean {
  const [key, ...originals] = [path, ...adminKubeconfigsOn(host)].map(
    (one) => parseCertificate(pemBlocksIn(host.files[one]?.content ?? "").certificate)?.publicKey,
  );
  return originals.some((original) => key && original?.equals(key));
}

/**
 * Whether a certificate belongs to the cluster, and not to a person or to another service.
 * A copy of admin.conf does only in the home of root or of `login`, who can read the original anyway.
 */
export function isClustersOwn(host: Host, certificate: Certificate, login = "root"): boolean {
  const { path, commonName, names, authority } = certificate;
  const { adminKubeconfigs, installerFiles } = host.layout;
  const isInstallers = commonName === "admin" && matchesAny(path, [...adminKubeconfigs, ...installerFiles]);
  if (matchesAny(path, USER_KUBECONFIGS)) {
    const isRoots = ["/root", `/home/${login}`].some((home) => path === `${home}/.kube/config`);
    return isRoots && (isInstallers || isAdminsCopy(host, path));
  }
  if (authority && (isInstallers || PARTS.test(commonName))) return true;
  const { kubelet, ...cores } = host.components;
  // Whoever has a worker can point its kubelet at any certificate.
  if (Object.keys(cores).length === 0)
    return kubelet !== undefined && isNeeded(host, path) && (names.length > 0 || PARTS.test(commonName));
  const isRead = (one: Component): boolean =>
    namedBy(host, one, (flag) => !/ca-?file$|^bootstrap-/.test(flag)).includes(path);
  return isNeeded(host, path) || (authority !== undefined && Object.values(cores).some(isRead));
}

/** A file that holds someone else's certificate and no settings. It does not follow a move, so the search lists it. */
export function isForeignPem(host: Host, path: string): boolean {
  const certificate = host.certificates.find((one) => one.path === path);
  const isPem = /\.(crt|cert?|pem)$/.test(path) || Boolean(host.files[path]?.content.startsWith("-----BEGIN"));
  return certificate !== undefined && isPem && !isClustersOwn(host, certificate);
}
