import { createHash, createPrivateKey, X509Certificate } from "node:crypto";
import { remembered } from "../collections.ts";
import { parseAddress } from "./address.ts";
import { readKubeconfig } from "./kubeconfig.ts";

export function certificateBlocksIn(text: string): string[] {
  return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

/** A file's first certificate and private key, also when a kubeconfig embeds them. */
export function pemBlocksIn(content: string): { certificate?: string; key?: string } {
  const kubeconfig = readKubeconfig(content);
  const text = kubeconfig ? `${kubeconfig.certificate.pem}\n${kubeconfig.key.pem}` : content;
  return {
    certificate: certificateBlocksIn(text)[0],
    key: /-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----[^-]+-----END \1-----/.exec(text)?.[0],
  };
}

/** Whether a file holds a private key, in PEM or in a kubeconfig, or the keys for encryption at rest. */
export function holdsKey(content: string): boolean {
  return /PRIVATE KEY-----|\bclient-key-data"?:|\bkind"?: *["']?EncryptionConfig/.test(content);
}

export const parseCertificate = remembered((pem: string | undefined): X509Certificate | undefined => {
  try {
    return pem ? new X509Certificate(pem) : undefined;
  } catch {
    return undefined;
  }
});

export function keyFits(certificate: X509Certificate, key: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** Whether a file holds the private key of the certificate in another. */
export function holdsKeyOf(content: string, certified: string): boolean {
  const { key } = pemBlocksIn(content);
  const certificate = key ? parseCertificate(pemBlocksIn(certified).certificate) : undefined;
  return Boolean(key && certificate && keyFits(certificate, key));
}

export function commonNameOf(certificate: X509Certificate): string {
  return /^CN=(.*)$/m.exec(certificate.subject)?.[1] ?? "";
}

/** The host names and addresses that a certificate is valid for. */
export function namesOf(certificate: X509Certificate): string[] {
  const entries = (certificate.subjectAltName ?? "").matchAll(/(?:DNS|IP Address):([^,]+)/g);
  return [...entries].map(([, name = ""]) => parseAddress(name) ?? name);
}

/** Where the tools in use keep the key of a certificate. */
export function usualKeyPaths(certificatePath: string): string[] {
  const stem = certificatePath.replace(/\.(crt|pem|cert)$/, "");
  return stem === certificatePath ? [] : [`${stem}.key`, `${stem}-key.pem`];
}

/** A CA is known by its key, since it stays the same CA when its certificate is extended. */
export const authorityId = remembered(({ publicKey }: X509Certificate): string =>
  createHash("sha256")
    .update(publicKey.export({ type: "spki", format: "der" }))
    .digest("hex"),
);

export function authorityIn(pem: string | undefined): string | undefined {
  const certificate = parseCertificate(pem);
  return certificate && authorityId(certificate);
}

/** The certificates that a file holds as they are, or in base64 as the CAs that a kubeconfig trusts. */
export function trustedBlocksIn(content: string): string[] {
  const embedded = content.match(/(?<=certificate-authority-data"?:\s*["']?)[A-Za-z0-9+/=]+/g) ?? [];
  return [content, ...embedded.map((data) => Buffer.from(data, "base64").toString())].flatMap(certificateBlocksIn);
}

/** A piece of one line of a CA's PEM that lies within its key, and so outlasts an extension. */
export function markOf(certificate: X509Certificate): string {
  const key = certificate.publicKey.export({ type: "spki", format: "der" });
  const end = Math.floor((certificate.raw.indexOf(key) + key.length - 5) / 3) * 4;
  const [start, lineBreak] = [end - 36, end - (end % 64)];
  const [from, to] = end - lineBreak >= 18 ? [Math.max(start, lineBreak), end] : [start, lineBreak];
  return certificate.raw.toString("base64").slice(from, to);
}

export function isPrivateKey(content: string): boolean {
  try {
    return Boolean(createPrivateKey(content));
  } catch {
    return false;
  }
}
