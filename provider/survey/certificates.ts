import { present } from "../collections.ts";
import {
  commonNameOf,
  keyFits,
  namesOf,
  parseCertificate,
  pemBlocksIn,
  usualKeyPaths,
} from "../formats/certificate.ts";
import { type Kubeconfig, type PemSource, readKubeconfig } from "../formats/kubeconfig.ts";
import type { Signer } from "../formats/signing.ts";
import type { HostFacts, Probe } from "./facts.ts";

export function pemOf(host: Probe, { pem, path }: PemSource): string {
  return pem ?? host.files[path ?? ""]?.content ?? "";
}

export function kubeconfigAt(host: Probe, path: string | undefined): Kubeconfig | undefined {
  return readKubeconfig(host.files[path ?? ""]?.content ?? "");
}

/** The fingerprint of the CA that a kubeconfig trusts. */
export function clusterOf(host: Probe, kubeconfig: Kubeconfig | undefined): string | undefined {
  return kubeconfig && parseCertificate(pemOf(host, kubeconfig.authority))?.fingerprint256;
}

export function readCertificates(host: Probe): Pick<HostFacts, "certificates" | "authorities"> {
  const blocks = Object.entries(host.files).map(([path, { content }]) => ({ path, ...pemBlocksIn(content) }));
  const found = blocks.flatMap(({ path, certificate: pem }) => {
    const certificate = parseCertificate(pem);
    return certificate ? [{ path, certificate, notAfter: Date.parse(certificate.validTo) }] : [];
  });
  const authorities = found.filter(({ certificate }) => certificate.ca);
  return {
    authorities: authorities.map(({ path, certificate, notAfter }) => ({
      path,
      notAfter,
      fingerprint: certificate.fingerprint256,
    })),
    certificates: found
      .filter(({ certificate }) => !certificate.ca)
      .map(({ path, certificate, notAfter }) => {
        const likely = [path, ...usualKeyPaths(path)];
        const keys = blocks.toSorted((a, b) => Number(likely.includes(b.path)) - Number(likely.includes(a.path)));
        return {
          path,
          notAfter,
          commonName: commonNameOf(certificate),
          names: namesOf(certificate),
          authority: authorities.find(
            ({ certificate: ca }) => certificate.checkIssued(ca) && certificate.verify(ca.publicKey),
          )?.certificate.fingerprint256,
          keyPath: keys.find(({ key }) => key && keyFits(certificate, key))?.path,
        };
      }),
  };
}

/** Pairs a CA with its key, wherever either lies. The key is held in memory only. */
export function findSigner(
  fingerprint: string,
  hosts: readonly HostFacts[],
  keys: readonly string[],
): Signer | undefined {
  const [pem] = hosts.flatMap((host) =>
    present(host.authorities.map((ca) => (ca.fingerprint === fingerprint ? host.files[ca.path]?.content : undefined))),
  );
  const certificate = parseCertificate(pem);
  const key = certificate && keys.find((candidate) => keyFits(certificate, candidate));
  return certificate && key ? { certificate: certificate.toString(), key } : undefined;
}

export function keysOn(host: Probe): string[] {
  return Object.values(host.files).flatMap(({ content }) => (content.includes("PRIVATE KEY-----") ? [content] : []));
}
