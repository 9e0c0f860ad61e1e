import { X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { keyFits, namesOf } from "../../../provider/formats/certificate.ts";
import { generateKeyLike, reissue } from "../../../provider/formats/signing.ts";
import { authority, leaf } from "../support/pki.ts";

const DAY = 86_400_000;
const signed = async (...args) => new X509Certificate(await reissue(...args));

describe.each([
  ["rsa", "rsa"],
  ["ec", "ec"],
  ["rsa", "ec"],
])("under an %s CA, a certificate for an %s key", (caType, type) => {
  const ca = authority("kubernetes", { type: caType });
  const issuer = new X509Certificate(ca.certificate);
  const old = leaf(ca, "/O=system:nodes/O=extra/CN=master1", ["master1", "10.0.1.1"], { type });
  const before = new X509Certificate(old.certificate);

  test("gets new names, and keeps its subject, key and usages", async () => {
    const names = ["master1", "10.0.2.1", "fd00::1"];
    const after = await signed(old.certificate, ca, { names });
    expect(namesOf(after)).toEqual(names);
    expect(after).toMatchObject({ subject: before.subject, keyUsage: before.keyUsage, ca: false });
    expect(after.serialNumber).not.toBe(before.serialNumber);
    expect(keyFits(after, old.key)).toBe(true);
    expect(after.checkIssued(issuer) && after.verify(issuer.publicKey)).toBe(true);
  });

  test("is copied for a newcomer with its own name and a new key of the same kind", async () => {
    const key = await generateKeyLike(old.certificate);
    const after = await signed(old.certificate, ca, { names: [], commonName: "master2", key });
    expect(after.subject).toBe("O=system:nodes\nO=extra\nCN=master2");
    expect(after.subjectAltName).toBeUndefined();
    expect(after.publicKey.asymmetricKeyDetails).toEqual(before.publicKey.asymmetricKeyDetails);
    expect([keyFits(after, key), keyFits(after, old.key)]).toEqual([true, false]);
    expect(after.verify(issuer.publicKey)).toBe(true);
  });
});

test.each([
  { days: 1, caDays: 3650, expected: 365 },
  { days: 1000, caDays: 3650, expected: 1000 },
  { days: 365, caDays: 100, expected: 100 },
])("one of $days days, under a CA with $caDays left, is renewed for $expected", async ({ days, caDays, expected }) => {
  const ca = authority("kubernetes", { days: caDays });
  const after = await signed(leaf(ca, "/CN=a", [], { days }).certificate, ca, { names: [] });
  expect(Math.round((after.validToDate - Date.now()) / DAY)).toBe(expected);
  expect(Date.now() - after.validFromDate).toBeGreaterThan(30 * 60_000);
});
