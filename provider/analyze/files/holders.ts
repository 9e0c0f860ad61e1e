// Whom a lost certificate was for, and which names it had.
import type { X509Certificate } from "node:crypto";
import { present, unique } from "../../collections.ts";
import { firstAddressIn, hostOf, parseAddress } from "../../formats/address.ts";
import { commonNameOf, namesOf, parseCertificate, pemBlocksIn } from "../../formats/certificate.ts";
import type { Holder } from "../../formats/signing.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Component } from "../../model/component.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import { newestAuthority } from "../host/certificates.ts";
import { formerHosts } from "../host/former.ts";
import { ADMIN, counterpart, lostFiles, type NeededFile } from "../host/needed-files.ts";
import { kubeletSetting } from "../runtime.ts";
import { addressesOf, siblingsIn } from "../source-node.ts";
import { mapFor } from "./context.ts";

export interface Subject extends NodeWithHost {
  readonly cluster: ClusterState;
}

const SERVES = ["tls-cert-file", "cert-file", "peer-cert-file"];

export function certificateIn(host: Host, path = ""): X509Certificate | undefined {
  return parseCertificate(pemBlocksIn(host.files[path]?.content ?? "").certificate);
}

export function isSignedBy({ cluster }: Subject, certificate: X509Certificate | undefined, id = ""): boolean {
  const authority = certificate && newestAuthority(id, siblingsIn(cluster));
  return Boolean(authority && certificate.verify(authority.publicKey));
}

function holderOf(certificate: X509Certificate): Holder {
  return {
    commonName: commonNameOf(certificate),
    groups: certificate.subject.match(/(?<=^O=).+/gm) ?? [],
    names: namesOf(certificate),
  };
}

/** The first address of each range of Service addresses. */
function serviceAddresses({ flags }: Component): string[] {
  return (flags["service-cluster-ip-range"] ?? "10.0.0.0/24")
    .split(",")
    .flatMap((range) => firstAddressIn(range) ?? []);
}

/** What Kubernetes expects of each certificate, where nothing tells what it was. */
function usualHolder({ cluster, node, host }: Subject, { component, setting }: NeededFile): Holder {
  const own = [node.name, node.address, "localhost", "127.0.0.1"];
  const client = (commonName: string, ...groups: string[]): Holder => ({ commonName, groups, names: [] });
  const apiServer = host.components["kube-apiserver"];
  if (component === "kubelet")
    return { ...client(`system:node:${node.name}`, "system:nodes"), names: SERVES.includes(setting) ? own : [] };
  if (component === "etcd") return { ...client(node.name), names: own };
  if (component !== "kube-apiserver" || !apiServer)
    return { ...client(`system:${component}`), names: SERVES.includes(setting) ? own : [] };
  if (setting === "etcd-certfile") return client("kube-apiserver-etcd-client");
  if (setting === "proxy-client-cert-file")
    return client(apiServer.flags["requestheader-allowed-names"]?.split(",")[0] || "front-proxy-client");
  if (setting !== "tls-cert-file")
    return client(setting === ADMIN ? "kubernetes-admin" : "kube-apiserver-kubelet-client", "system:masters");
  const domain = kubeletSetting(host, "cluster-domain", "clusterDomain") ?? "cluster.local";
  const service = ["", ".default", ".default.svc", `.default.svc.${domain}`].map((suffix) => `kubernetes${suffix}`);
  const endpoint = present([cluster.endpoint]).map(hostOf);
  return { ...client("kube-apiserver"), names: [...own, ...service, ...serviceAddresses(apiServer), ...endpoint] };
}

/** A certificate of a sibling's, or of this host's past, as this host needs it once everything has moved. */
export function likeThat({ cluster, node }: Subject, from: Host, path: string): Holder | undefined {
  const certificate = certificateIn(from, path);
  if (!certificate) return undefined;
  const { commonName, groups, names } = holderOf(certificate);
  const map = mapFor({ cluster, host: from, path });
  const isOwn = from.name === node.name;
  const theirs = isOwn ? [] : [from.name, from.hostname, ...addressesOf(cluster, from)];
  const rename = (name: string): string =>
    !theirs.includes(name) ? name : parseAddress(name) ? node.address : node.name;
  return {
    commonName: commonName.endsWith(from.name) ? commonName.slice(0, -from.name.length) + node.name : commonName,
    groups,
    names: names.map((name) => rename(map[name] ?? name)),
  };
}

/** The hosts whose certificates tell what this one's was. A worker could name anybody in its own. */
export function modelsOf({ cluster, node, host }: Subject): Host[] {
  if (!isControlPlaneOrEtcd(node)) return [];
  const formers = formerHosts(cluster.observed, cluster.recorded, host).map((former) => former.host);
  return [host, ...formers, ...siblingsIn(cluster).filter(({ name }) => name !== node.name)];
}

export function holderFor(subject: Subject, uses: readonly NeededFile[], authority: string): Holder {
  const [first] = uses.toSorted((a, b) => Number(SERVES.includes(a.setting)) - Number(SERVES.includes(b.setting)));
  const usual = uses.map((use) => usualHolder(subject, use));
  const [model] = (first?.component === "kubelet" ? [] : modelsOf(subject)).flatMap((other) => {
    const isOwn = other.name === subject.node.name;
    const path = isOwn ? first?.path : first && counterpart(other, first)?.path;
    const isSound = path && isSignedBy(subject, certificateIn(other, path), authority);
    // A certificate of its own that does not fit its key may be another's.
    const isAnothers =
      other === subject.host &&
      uses.some(({ path }) =>
        subject.host.certificates.some(
          (one) => one.path === path && !one.keyPath && lostFiles(other).every((lost) => lost.kind !== "key"),
        ),
      );
    return (isSound && !isAnothers && likeThat(subject, other, path)) || [];
  });
  const { commonName = "", groups = [] } = model ?? (first && usualHolder(subject, first)) ?? {};
  return { commonName, groups, names: unique([...(model?.names ?? []), ...usual.flatMap(({ names }) => names)]) };
}
