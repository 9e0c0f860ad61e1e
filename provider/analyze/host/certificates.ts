import type { X509Certificate } from "node:crypto";
import {
  authorityId,
  authorityIn,
  commonNameOf,
  keyFits,
  namesOf,
  parseCertificate,
  pemBlocksIn,
  usualKeyPaths,
} from "../../formats/certificate.ts";
import {
  type ClusterEntry,
  type Kubeconfig,
  type PemSource,
  readClusters,
  readKubeconfig,
} from "../../formats/kubeconfig.ts";
import type { Signer } from "../../formats/signing.ts";
import type { Host } from "../../model/host.ts";
import type { Probe } from "../../model/probe.ts";
import { clocksOf } from "../clocks.ts";

export function pemOf(host: Probe, { pem, path }: PemSource): string {
  return pem ?? host.files[path ?? ""]?.content ?? "";
}

export function kubeconfigAt(host: Probe, path: string | undefined): Kubeconfig | undefined {
  return readKubeconfig(host.files[path ?? ""]?.content ?? "");
}

/** The URL that a host's kubelet dials, or nothing if that cannot be read. */
export function kubeletServerOf(host: Host): string {
  return kubeconfigAt(host, host.components.kubelet?.flags.kubeconfig)?.server ?? "";
}

/** The id of the CA that a kubeconfig trusts. */
export function clusterOf(host: Probe, kubeconfig: ClusterEntry | undefined): string | undefined {
  return kubeconfig && authorityIn(pemOf(host, kubeconfig.authority));
}

/** The entries of a kubeconfig that trust this cluster's CA, and the others. */
export function entriesIn(host: Probe, path: string, cluster: string): Record<"ours" | "others", ClusterEntry[]> {
  const all = readClusters(host.files[path]?.content ?? "");
  const { ours = [], others = [] } = Object.groupBy(all, (entry) =>
    clusterOf(host, entry) === cluster ? "ours" : "others",
  );
  return { ours, others };
}

export function readCertificates(host: Probe): Pick<Host, "certificates" | "authorities"> {
  const blocks = Object.entries(host.files).map(([path, { content }]) => ({ path, ...pemBlocksIn(content) }));
  const found = blocks.flatMap(({ path, certificate: pem }) => {
    const certificate = parseCertificate(pem);
    if (!certificate) return [];
    return [
      { path, certificate, notBefore: Date.parse(certificate.validFrom), notAfter: Date.parse(certificate.validTo) },
    ];
  });
  const authorities = found.flatMap((one) => (one.certificate.ca ? { ...one, id: authorityId(one.certificate) } : []));
  return {
    authorities: authorities.map(({ path, id, notBefore, notAfter }) => ({ path, id, notBefore, notAfter })),
    certificates: found
      .filter(({ certificate }) => !certificate.ca)
      .map(({ path, certificate, ...validity }) => {
        const likely = [path, ...usualKeyPaths(path)];
        const keys = blocks.toSorted((a, b) => Number(likely.includes(b.path)) - Number(likely.includes(a.path)));
        return {
          path,
          ...validity,
          commonName: commonNameOf(certificate),
          names: namesOf(certificate),
          authority: authorities.find(
            ({ certificate: ca }) => certificate.checkIssued(ca) && certificate.verify(ca.publicKey),
          )?.id,
          keyPath: keys.find(({ key }) => key && keyFits(certificate, key))?.path,
        };
      }),
  };
}

/** Of the copies of a CA on these hosts, the one that lasts longest. */
export function newestAuthority(id: string, hosts: readonly Host[]): X509Certificate | undefined {
  const [newest] = hosts
    .flatMap((host) => host.authorities.filter((ca) => ca.id === id).map((ca) => ({ ...ca, host })))
    .sort((left, right) => right.notAfter - left.notAfter);
  return parseCertificate(newest?.host.files[newest.path]?.content);
}

/** Pairs a CA with its key, wherever either lies. The key is held in memory only. */
export function findSigner(id: string, hosts: readonly Host[], keys: readonly string[]): Signer | undefined {
  const certificate = newestAuthority(id, hosts);
  const key = certificate && keys.find((candidate) => keyFits(certificate, candidate));
  return certificate && key ? { certificate: certificate.toString(), key, clocks: clocksOf(hosts) } : undefined;
}

export function keysOn(host: Probe): string[] {
  return Object.values(host.files).flatMap(({ content }) => (content.includes("PRIVATE KEY-----") ? [content] : []));
}
