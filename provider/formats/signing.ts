import "reflect-metadata";
import { createPrivateKey, createPublicKey, generateKeyPair, KeyObject, X509Certificate } from "node:crypto";
import { promisify } from "node:util";
import * as x509 from "@peculiar/x509";
import { parseAddress } from "./address.ts";

/** How far the clocks that will judge a certificate are from ours. */
export interface Clocks {
  readonly slowest: number;
  readonly fastest: number;
}

export interface Signer {
  readonly certificate: string;
  readonly key: string;
  readonly clocks?: Clocks;
}

const YEAR = 365 * 24 * 3600 * 1000;
// Hosts that have just come back often have a clock that is behind.
const BACKDATE = 3600 * 1000;
const CURVES: Record<string, string> = { prime256v1: "P-256", secp384r1: "P-384", secp521r1: "P-521" };
const SUBJECT_KEY_IDENTIFIER = "2.5.29.14";
const SUBJECT_ALTERNATIVE_NAME = "2.5.29.17";

function algorithmOf(key: KeyObject): { name: string; hash: string; namedCurve?: string } {
  return key.asymmetricKeyType === "ec"
    ? { name: "ECDSA", hash: "SHA-256", namedCurve: CURVES[key.asymmetricKeyDetails?.namedCurve ?? ""] }
    : { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
}

/** A new private key of the same kind and strength as a certificate's. */
export async function generateKeyLike(certificate: string): Promise<string> {
  const { asymmetricKeyType: type, asymmetricKeyDetails: details } = new X509Certificate(certificate).publicKey;
  const { privateKey } =
    type === "ec"
      ? await promisify(generateKeyPair)("ec", { namedCurve: details?.namedCurve ?? "prime256v1" })
      : await promisify(generateKeyPair)("rsa", { modulusLength: details?.modulusLength ?? 2048 });
  return String(privateKey.export({ type: type === "ec" ? "sec1" : "pkcs1", format: "pem" })).trim();
}

function publicPartOf(key: string): Uint8Array<ArrayBuffer> {
  return new Uint8Array(createPublicKey(key).export({ type: "spki", format: "der" }));
}

function after(lifetime: number, { clocks }: Signer): number {
  return Date.now() + (clocks?.fastest ?? 0) + lifetime;
}

async function signedBy(
  signer: Signer,
): Promise<Pick<x509.X509CertificateCreateWithKeyParams, "issuer" | "notBefore" | "signingAlgorithm" | "signingKey">> {
  const key = createPrivateKey(signer.key);
  const algorithm = algorithmOf(key);
  const pkcs8 = new Uint8Array(key.export({ type: "pkcs8", format: "der" }));
  return {
    issuer: new x509.X509Certificate(signer.certificate).subjectName,
    notBefore: new Date(Date.now() + (signer.clocks?.slowest ?? 0) - BACKDATE),
    signingAlgorithm: algorithm,
    signingKey: await crypto.subtle.importKey("pkcs8", pkcs8, algorithm, false, ["sign"]),
  };
}

/** A client certificate that may do anything, for a day. */
export async function issueAdministrator(signer: Signer): Promise<{ cert: string; key: string }> {
  const { privateKey } = await promisify(generateKeyPair)("ec", { namedCurve: "prime256v1" });
  const key = String(privateKey.export({ type: "sec1", format: "pem" }));
  const holder = { commonName: "kubemend", groups: ["system:masters"], names: [] };
  return { cert: await issue(holder, key, signer, YEAR / 365), key };
}

/** For servers on loopback that last minutes: one certificate is their CA, their own, and their only client's. */
export async function issueThrowaway(): Promise<{ cert: string; key: string }> {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;
  const issued = await x509.X509CertificateGenerator.createSelfSigned({
    name: "O=system:masters, CN=kubemend",
    // Whatever the host's clock says.
    notBefore: new Date(Date.now() - YEAR),
    notAfter: new Date(Date.now() + YEAR),
    signingAlgorithm: algorithm,
    keys,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyCertSign, true),
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
      new x509.SubjectAlternativeNameExtension(alternativeNames(["localhost", "127.0.0.1"])),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" });
  return { cert: issued.toString("pem"), key: String(key) };
}

/** Whose certificate it is. One with `names` may serve them too. */
export interface Holder {
  readonly commonName: string;
  readonly groups: readonly string[];
  readonly names: readonly string[];
}

const alternativeNames = (names: readonly string[]): x509.JsonGeneralName[] =>
  names.map((value) => ({ type: parseAddress(value) ? "ip" : "dns", value }));

export async function issue(holder: Holder, key: string, signer: Signer, lifetime = YEAR): Promise<string> {
  const { commonName, groups, names } = holder;
  const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;
  const part = (text: string): { utf8String: string }[] => [{ utf8String: text }];
  const issued = await x509.X509CertificateGenerator.create({
    ...(await signedBy(signer)),
    subject: new x509.Name([...groups.map((group) => ({ O: part(group) })), { CN: part(commonName) }]),
    notAfter: new Date(after(lifetime, signer)),
    publicKey: publicPartOf(key),
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyEncipherment, true),
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.ExtendedKeyUsageExtension(names.length > 0 ? [serverAuth, clientAuth] : [clientAuth]),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternativeNames(names))] : []),
    ],
  });
  return issued.toString("pem").trim();
}

/** Signs a root CA again with a later end. Its serial number stays too, since a certificate may name its issuer by that. */
export async function extendAuthority(signer: Signer, notAfter: number): Promise<string> {
  const { serialNumber, subjectName, notBefore, publicKey, extensions } = new x509.X509Certificate(signer.certificate);
  const extended = await x509.X509CertificateGenerator.create({
    ...(await signedBy(signer)),
    serialNumber,
    subject: subjectName,
    notBefore,
    notAfter: new Date(notAfter),
    publicKey,
    extensions,
  });
  return extended.toString("pem").trim();
}

/** Signs a certificate again. Whatever is not given stays: subject, key, usages and lifetime (a year at least). */
export async function reissue(
  certificate: string,
  signer: Signer,
  wanted: { names: readonly string[]; commonName?: string; key?: string; notAfter?: number },
): Promise<string> {
  const old = new x509.X509Certificate(certificate);
  const authority = new x509.X509Certificate(signer.certificate);
  const otherNames = (old.getExtension(x509.SubjectAlternativeNameExtension)?.names.toJSON() ?? []).filter(
    ({ type }) => type !== "dns" && type !== "ip",
  );
  const names = alternativeNames(wanted.names);
  const lifetime = Math.max(YEAR, old.notAfter.getTime() - old.notBefore.getTime() - BACKDATE);
  const { commonName } = wanted;

  const issued = await x509.X509CertificateGenerator.create({
    subject: commonName
      ? new x509.Name(old.subjectName.toJSON().map((part) => ("CN" in part ? { CN: [commonName] } : part)))
      : old.subjectName,
    ...(await signedBy(signer)),
    notAfter: new Date(Math.min(wanted.notAfter ?? after(lifetime, signer), authority.notAfter.getTime())),
    publicKey: wanted.key ? publicPartOf(wanted.key) : old.publicKey,

    extensions: [
      ...old.extensions.filter(
        ({ type }) => type !== SUBJECT_ALTERNATIVE_NAME && !(wanted.key && type === SUBJECT_KEY_IDENTIFIER),
      ),
      ...(names.length + otherNames.length > 0
        ? [new x509.SubjectAlternativeNameExtension([...names, ...otherNames])]
        : []),
    ],
  });
  return issued.toString("pem").trim();
}
