import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { memoised } from "./memoised.ts";

function newKey(type) {
  const { privateKey } = generateKeyPairSync(type, { namedCurve: "prime256v1", modulusLength: 2048 });
  return privateKey.export({ type: type === "ec" ? "sec1" : "pkcs1", format: "pem" });
}

/** Made by openssl, so that what the product reads was not written by the product's own library. */
function certify({ subject, type, days, extensions, signer }) {
  const folder = mkdtempSync(join(tmpdir(), "kubemend-pki-"));
  const key = newKey(type);
  try {
    const inputs = { key, ...(signer && { CA: signer.certificate, CAkey: signer.key }) };
    for (const [name, pem] of Object.entries(inputs)) writeFileSync(join(folder, name), pem);
    const args = [
      ...["req", "-x509", "-new", "-config", "/dev/null", "-subj", subject, "-days", String(days)],
      ...Object.keys(inputs).flatMap((name) => [`-${name}`, name]),
      ...extensions.flatMap((extension) => ["-addext", extension]),
    ];
    return { key, certificate: execFileSync("openssl", args, { cwd: folder, encoding: "utf8", stdio: "pipe" }) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const authority = memoised((name, { type = "ec", days = 3650 } = {}) =>
  certify({
    subject: `/CN=${name}`,
    type,
    days,
    extensions: ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,digitalSignature,keyCertSign"],
  }),
);

export const leaf = memoised((signer, subject, names = [], { type = "ec", days = 365 } = {}) =>
  certify({
    subject,
    type,
    days,
    signer,
    extensions: [
      "basicConstraints=critical,CA:FALSE",
      "keyUsage=critical,digitalSignature,keyEncipherment",
      "extendedKeyUsage=serverAuth,clientAuth",
      ...(names.length > 0 ? [`subjectAltName=${names.map((name) => `${isIP(name) ? "IP" : "DNS"}:${name}`)}`] : []),
    ],
  }),
);
