// A diagnosis asks of a private key only whether it parses and what it fits, and its public half tells both.
import { createPrivateKey, createPublicKey } from "node:crypto";
import { stringify } from "yaml";
import { readYaml, toUtf8 } from "../text.ts";

const PRIVATE = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g;
const PEM = /-----BEGIN (CERTIFICATE|[A-Z ]*PUBLIC KEY)-----[^-]+-----END \1-----|\(public half: [\w-]*\)/g;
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

/** Its certificates and the public halves of its keys, if it has any. */
export function onlyPem(content: string): string | undefined {
  const blocks = withPublicHalves(content).match(PEM);
  return blocks ? `${blocks.join("\n")}\n` : undefined;
}

/** Changes the PEM that a kubeconfig embeds. */
export function editEmbedded(content: string, edit: (pem: string) => string): string {
  return content.replace(
    /(?<=(?:client-key|client-certificate|certificate-authority)-data["']?:\s*["']?)[A-Za-z\d+/=]+/g,
    (data) => Buffer.from(edit(Buffer.from(data, "base64").toString())).toString("base64"),
  );
}

/** Made afresh from the entries that are read, so that no token, password or command of a plugin is left. */
export function maskKubeconfig(content: string): string | undefined {
  type Entry = Record<string, Record<string, unknown> | undefined>;
  const config = readYaml<Record<string, Entry[] | undefined>>(content);
  if (!config || !Array.isArray(config.clusters)) return undefined;
  const kept = (list: string, part: string, keys: RegExp): object[] =>
    [config[list] ?? []].flat().map((entry) => ({
      name: entry?.name,
      [part]: Object.fromEntries(Object.entries(entry?.[part] ?? {}).filter(([key]) => keys.test(key))),
    }));
  const text = stringify(
    {
      apiVersion: "v1",
      kind: "Config",
      clusters: kept("clusters", "cluster", /^(server|certificate-authority(-data)?)$/),
      contexts: kept("contexts", "context", /^(cluster|user)$/),
      "current-context": config["current-context"],
      users: kept("users", "user", /^client-(certificate|key)(-data)?$/),
    },
    { lineWidth: 0, aliasDuplicateObjects: false },
  );
  return editEmbedded(toUtf8(text), (pem) => onlyPem(pem) ?? "unreadable").replace(/(?<=:\/\/)[^\s/]+@/g, "");
}
