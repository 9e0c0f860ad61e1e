import type { X509Certificate } from "node:crypto";
import { unique } from "../collections.ts";
import { addressesIn, type AddressMap } from "./address.ts";
import { certificateBlocksIn, namesOf, parseCertificate } from "./certificate.ts";

export interface HeldCertificate {
  /** As it is written in the text. */
  readonly pem: string;
  readonly certificate: X509Certificate;
}

/** The certificates in a text that are valid for an old address. */
export function certificatesHolding(text: string, map: AddressMap): HeldCertificate[] {
  return certificateBlocksIn(text).flatMap((pem) => {
    const certificate = parseCertificate(pem);
    return certificate && namesOf(certificate).some((name) => Object.hasOwn(map, name)) ? [{ pem, certificate }] : [];
  });
}

/** The old addresses in a text, written out or in a certificate. */
export function addressesHeld(text: string, map: AddressMap): string[] {
  const certified = certificatesHolding(text, map).flatMap(({ certificate }) => namesOf(certificate));
  return unique([...addressesIn(text), ...certified]).filter((address) => Object.hasOwn(map, address));
}
