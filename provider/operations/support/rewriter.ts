import { unique } from "../../collections.ts";
import { type AddressMap, mapAddresses } from "../../formats/address.ts";
import { namesOf } from "../../formats/certificate.ts";
import { certificatesHolding } from "../../formats/held-addresses.ts";
import { newlineOf } from "../../formats/text.ts";
import { signerOf } from "../../observe/scan/signers.ts";
import { PermanentError } from "../../problem.ts";
import type { Run } from "../run.ts";

/** An edit that maps the addresses in these texts, and puts in their certificates signed again. */
export async function rewriterFor(
  { pool }: Pick<Run, "pool">,
  place: string,
  texts: readonly string[],
  map: AddressMap,
): Promise<(text: string) => string> {
  const signing = texts
    .flatMap((text) => certificatesHolding(text, map))
    .map(async ({ pem, certificate }) => {
      const signer = signerOf(pool, certificate);
      if (typeof signer === "string")
        throw new PermanentError(`The certificate in ${place} cannot be signed again: ${signer}.`);
      const names = unique(namesOf(certificate).map((name) => mapAddresses(name, map)));
      const { reissue } = await import("../../formats/signing.ts");
      // It may be a person's, so it gains no time.
      const next = await reissue(certificate.toString(), signer, { names, notAfter: Date.parse(certificate.validTo) });
      return { pem, next: next.replaceAll("\n", newlineOf(pem)) };
    });
  const signed = await Promise.all(signing);
  return (text) => signed.reduce((edited, { pem, next }) => edited.replaceAll(pem, next), mapAddresses(text, map));
}
