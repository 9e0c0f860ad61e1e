// A diagnosis asks of a private key only whether it parses and what it fits, and its public half tells both.
import { createPrivateKey, createPublicKey } from "node:crypto";

const PRIVATE = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g;
const HALF = /\(public half: ([\w-]*)\)/g;

/** A key that does not parse leaves an empty half. */
export function withPublicHalves(text: string): string {
  return text.replace(PRIVATE, (block) => {
    try {
      const half = createPublicKey(createPrivateKey(block)).export({ format: "jwk" });
      return `(public half: ${Buffer.from(JSON.stringify(half)).toString("base64url")})`;
    } catch {
      return "(public half: )";
    }
  });
}

/** Makes keys that fit the same certificates as the real ones, and can sign nothing. */
export function withDummyKeys(text: string): string {
  return text.replace(HALF, (whole, half: string) => {
    if (!half) return whole;
    const key = JSON.parse(Buffer.from(half, "base64url").toString()) as { kty: string; x?: string };
    const one = "AQ";
    const numbers = key.kty === "RSA" ? { d: one, p: one, q: one, dp: one, dq: one, qi: one } : { d: key.x };
    return createPrivateKey({ format: "jwk", key: { ...key, ...numbers } })
      .export({ type: "pkcs8", format: "pem" })
      .toString()
      .trim();
  });
}
