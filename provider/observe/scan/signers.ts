import type { X509Certificate } from "node:crypto";
import { clusterTime } from "../../analyze/clocks.ts";
import { findSigner, keysOn } from "../../analyze/host/certificates.ts";
import { parseCertificate, pemBlocksIn, usualKeyPaths } from "../../formats/certificate.ts";
import type { Signer } from "../../formats/signing.ts";
import type { ScannedHost } from "../../model/scan.ts";
import type { HostPool } from "../host-pool.ts";

function hasSigned(content: string | undefined, certificate: X509Certificate): boolean {
  const authority = parseCertificate(pemBlocksIn(content ?? "").certificate);
  return Boolean(authority?.ca && certificate.checkIssued(authority) && certificate.verify(authority.publicKey));
}

/** Has the pool read the CAs that the search found for these certificates, and the keys that lie beside them. */
export async function readIssuers(
  pool: HostPool,
  hosts: Readonly<Record<string, ScannedHost>>,
  certificates: readonly X509Certificate[],
): Promise<void> {
  await Promise.all(
    Object.entries(hosts).map(async ([name, { files }]) => {
      const issuers = files.filter(({ content }) => certificates.some((one) => hasSigned(content, one)));
      const paths = issuers.flatMap(({ aliases }) => aliases).filter((path) => !(path in pool.host(name).files));
      if (paths.length > 0) await pool.read(name, { files: paths.flatMap((path) => [path, ...usualKeyPaths(path)]) });
    }),
  );
}

/** The CA and the key that can sign a certificate again, or why there are none. */
export function signerOf(pool: Pick<HostPool, "hosts" | "credentials">, certificate: X509Certificate): Signer | string {
  if (certificate.ca || certificate.verify(certificate.publicKey))
    return "it is a CA or signed by itself, so its clients trust this very copy";
  const hosts = Object.values(pool.hosts);
  const [authority] = hosts.flatMap(({ authorities, files }) =>
    authorities.filter(({ path }) => hasSigned(files[path]?.content, certificate)),
  );
  if (!authority) return `its CA (${certificate.issuer.replaceAll("\n", ", ")}) is on no host`;
  const now = clusterTime({ now: Date.now(), hosts: pool.hosts });
  if (authority.notAfter < now) return `its CA ${authority.path} has expired`;
  if (Date.parse(certificate.validTo) < now) return "it has expired, and only the cluster's own are renewed";
  return (
    findSigner(authority.id, hosts, [...pool.credentials.caKeys, ...hosts.flatMap(keysOn)]) ??
    `the key of its CA ${authority.path} is neither beside it, nor under caKeyPaths, nor in the secret kubemend:caKeys`
  );
}
