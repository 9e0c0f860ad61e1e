// Makes certificates old without touching a clock, and without the product's own signing code.
import { sign, X509Certificate } from "node:crypto";
import type { Host } from "../lab/host.ts";

const DAY = 86_400_000;
/** Where the lab's kinds keep their CAs, each with its key beside it. */
const AUTHORITIES = `/etc/kubernetes/{pki,ssl}/{ca,front-proxy-ca,etcd/ca}.crt /etc/{kubernetes,ssl/etcd}/ssl/ca.pem
  /var/lib/rancher/rke2/server/tls/{,etcd/}*-ca.crt`.replace("\n", "");
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n/g;

interface Authority {
  certificate: X509Certificate;
  key: string;
}

const utcTime = (days: number) => `${new Date(Date.now() + days * DAY).toISOString().replace(/\D/g, "").slice(2, 14)}Z`;

function tagged(tag: number, ...parts: Buffer[]) {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

/** The items of a sequence in DER. */
function itemsOf(sequence: Buffer) {
  const headOf = (at: number) => 2 + (sequence[at + 1] & 0x80 && sequence[at + 1] & 0x7f);
  const items: Buffer[] = [];
  for (let at = headOf(0); at < sequence.length; at += items.at(-1)!.length) {
    const length = headOf(at) === 2 ? sequence[at + 1] : sequence.readUIntBE(at + 2, headOf(at) - 2);
    items.push(sequence.subarray(at, at + headOf(at) + length));
  }
  return items;
}

function redate(pem: string, authorities: Authority[], daysLeft: number, ofAuthorities: boolean) {
  const certificate = new X509Certificate(pem);
  const issuer = authorities.find((authority) => certificate.verify(authority.certificate.publicKey));
  if (certificate.ca !== ofAuthorities || !issuer) return pem;
  const [signed, algorithm] = itemsOf(certificate.raw);
  const validity = tagged(0x30, ...[daysLeft - 365, daysLeft].map((days) => tagged(0x17, Buffer.from(utcTime(days)))));
  // It follows the version, the serial number, the algorithm and the issuer.
  const redated = tagged(0x30, ...itemsOf(signed).with(4, validity));
  const signature = tagged(0x03, Buffer.of(0), sign("sha256", redated, issuer.key));
  return new X509Certificate(tagged(0x30, redated, algorithm, signature)).toString();
}

/** Signs again, with the CAs of `master`, every certificate below `paths`, those inside kubeconfigs too; or else the CAs themselves. */
export async function ageCertificates(
  master: Host,
  hosts: Host[],
  paths: string,
  daysLeft: number,
  { ofAuthorities = false } = {},
) {
  const found = await master.run(`ls ${AUTHORITIES} 2>/dev/null || true`);
  const authorities = await Promise.all(
    found.match(/.+/g)!.map(async (path) => ({
      certificate: new X509Certificate(await master.readFile(path)),
      key: await master.readFile(path.replace(/\.crt$/, ".key").replace(/\.pem$/, "-key.pem")),
    })),
  );
  const age = (text: string) => text.replace(PEM, (pem) => redate(pem, authorities, daysLeft, ofAuthorities));
  for (const host of hosts) {
    const files = await host.run(`grep -rlsE 'BEGIN CERTIFICATE|certificate-(authority-)?data' ${paths} || true`);
    for (const path of files.match(/.+/g) ?? []) {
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
