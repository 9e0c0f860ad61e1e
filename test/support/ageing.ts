// Makes certificates old without touching a clock, and without the product's own signing code.
import { sign, X509Certificate } from "node:crypto";
import type { Host } from "../lab/host.ts";

const DAY = 86_400_000;
const AUTHORITIES = ["ca", "front-proxy-ca", "etcd/ca"].map((name) => `/etc/kubernetes/pki/${name}`);
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n/g;
// In DER, a sequence of two UTCTimes.
const VALIDITY = Buffer.from([0x30, 0x1e, 0x17, 0x0d]);

interface Authority {
  certificate: X509Certificate;
  key: string;
}

const utcTime = (days: number) => `${new Date(Date.now() + days * DAY).toISOString().replace(/\D/g, "").slice(2, 14)}Z`;

/** Dates and RSA signatures have fixed lengths, so both can be overwritten in place. */
function redate(pem: string, authorities: Authority[], daysLeft: number, ofAuthorities: boolean) {
  const certificate = new X509Certificate(pem);
  const issuer = authorities.find((authority) => certificate.verify(authority.certificate.publicKey));
  if (certificate.ca !== ofAuthorities || !issuer) return pem;
  const der = Buffer.from(certificate.raw);
  const validity = der.indexOf(VALIDITY);
  der.write(utcTime(daysLeft - 365), validity + 4);
  der.write(utcTime(daysLeft), validity + 19);
  const signature = sign("sha256", der.subarray(4, 8 + der.readUInt16BE(6)), issuer.key);
  signature.copy(der, der.length - signature.length);
  return new X509Certificate(der).toString();
}

/** Signs again, with the CAs of `master`, every certificate below `paths`, those inside kubeconfigs too; or else the CAs themselves. */
export async function ageCertificates(
  master: Host,
  hosts: Host[],
  paths: string,
  daysLeft: number,
  { ofAuthorities = false } = {},
) {
  const authorities = await Promise.all(
    AUTHORITIES.map(async (path) => ({
      certificate: new X509Certificate(await master.readFile(`${path}.crt`)),
      key: await master.readFile(`${path}.key`),
    })),
  );
  const age = (text: string) => text.replace(PEM, (pem) => redate(pem, authorities, daysLeft, ofAuthorities));
  for (const host of hosts) {
    const files = await host.run(`grep -rlsE 'BEGIN CERTIFICATE|certificate-(authority-)?data' ${paths} || true`);
    for (const path of files.match(/.+/g)!) {
      const text = age(await host.readFile(path));
      await host.writeFile(
        path,
        text.replace(/(?<=certificate-(?:authority-)?data: )\S+/g, (data) => btoa(age(atob(data)))),
      );
    }
  }
}

/** For how many more days the certificate is valid that a host serves on a port. */
export async function daysServed(host: Host, port: number) {
  const handshake = await host.run(`openssl s_client -connect 127.0.0.1:${port} </dev/null 2>&1 || true`);
  return (Date.parse(new X509Certificate(handshake.match(PEM)![0]).validTo) - Date.now()) / DAY;
}
