import { createPrivateKey, X509Certificate } from "node:crypto";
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

export function parseCertificate(pem: string | undefined): X509Certificate | undefined {
  try {
    return pem ? new X509Certificate(pem) : undefined;
  } catch {
    return undefined;
  }
}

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
