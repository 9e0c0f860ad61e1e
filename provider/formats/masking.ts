// Takes the secrets out of a host's files, and leaves what a diagnosis reads.
import { createHmac, randomBytes } from "node:crypto";
import { stringify } from "yaml";
import { withPublicHalves } from "./public-half.ts";
import { readYaml, toUtf8 } from "./text.ts";

const TELLING = String.raw`[\w.-]*(?:pass|pwd|secret|token|credential|auth(?!oriz|entic|orit)|key(?!s\b)|bearer|cookie|dsn)[\w.-]*`;
/** What a setting with a telling name may have that is no secret. */
const HARMLESS = /^["']?(\/[\w.-]+\/[\w./-]*|true|false|\d{1,5}[smh]?|[|>][+-]?|\{\}|\[\]|\(.*|)["']?$/i;
/** The variables that set the components up. Any other may hold anything. */
const KNOWN_VARIABLE =
  /^(ETCD(CTL)?_|KUBE(LET)?_|(HTTPS?|NO)_PROXY$|CONFIG(_FILE)?$|OPTIONS$|PATH$|HOME$|vip_|address$|port$)/i;
const VALUE = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;
const PEM = /-----BEGIN (CERTIFICATE|[A-Z ]*PUBLIC KEY)-----[^-]+-----END \1-----|\(public half: [\w-]*\)/g;

/** Equal secrets get equal masks within one saved file, from which none can be guessed. */
export class Masks {
  readonly #key = randomBytes(32);
  readonly #secrets = new Set<string>();

  of(secret: string): string {
    const bare = secret.trim().replace(/^(["'])(.*)\1$/s, "$2");
    if (/^masked-[\da-f]{12}$/.test(bare)) return bare;
    this.#secrets.add(bare);
    return `masked-${createHmac("sha256", this.#key).update(bare).digest("hex").slice(0, 12)}`;
  }

  /** Wherever else they are, as in a log. A short or plain one could be any word. */
  everywhere(): (text: string) => string {
    const telling = [...this.#secrets].filter(
      (secret) => secret.length >= 8 && !/^[a-z/.:\d-]*[/.:][a-z/.:\d-]*$|^[A-Za-z-]{0,15}$/.test(secret),
    );
    const longestFirst = telling.sort((left, right) => right.length - left.length);
    return (text) =>
      longestFirst.reduce(
        (rest, secret) => (rest.includes(secret) ? rest.replaceAll(secret, this.of(secret)) : rest),
        text,
      );
  }
}

function keepingQuotes(masks: Masks, value: string): string {
  const quote = /^["']/.exec(value)?.[0] ?? "";
  return `${quote}${masks.of(value)}${quote}`;
}

/** For any text: the values of settings with telling names, and the logins in URLs. */
export function maskLine(masks: Masks, text: string): string {
  const mask = (whole: string, head: string, value: string): string =>
    HARMLESS.test(value.trim()) ? whole : head + keepingQuotes(masks, value);
  return withPublicHalves(text)
    .replace(/(?<=:\/\/)[^\s/]+(?=@)/g, (login) => masks.of(login))
    .replace(new RegExp(String.raw`(\b${TELLING}["']?[ \t]*=[ \t]*)(${VALUE}|[^\s"']+)`, "gi"), mask)
    .replace(new RegExp(String.raw`(--${TELLING}[ \t]+)(${VALUE}|[^\s"'\\-][^\s"']*)`, "gi"), mask)
    .replace(
      new RegExp(
        String.raw`((?:^|[{,])[ \t-]*["']?${TELLING}["']?[ \t]*:[ \t]*)(${VALUE}|(?<=[ \t])[^\s{[][^\r\n]*?(?=[ \t]*(?:\}[\]}, ]*)?\r?$))`,
        "gim",
      ),
      mask,
    )
    .replace(/\b(?:[a-z\d]{6}\.[a-z\d]{16}|eyJ[\w-]+\.[\w-]+\.[\w-]+|K10[\da-f]{64}::\S+)\b/g, (token) =>
      masks.of(token),
    );
}

/** For settings that a diagnosis reads. Lines keep their numbers, and of the comments only `markers` stay. */
export function maskSettings(masks: Masks, content: string, markers: readonly string[] = []): string {
  const unlessKnown = (whole: string, head: string, name: string, value: string): string =>
    KNOWN_VARIABLE.test(name) || HARMLESS.test(value.trim()) ? whole : head + keepingQuotes(masks, value);
  const masked = content
    .replace(/(?<=^|[ \t])#.*|^[ \t]*[;!].*/gm, (comment) => (markers.includes(comment.trim()) ? comment : ""))
    .replace(
      /^([ \t]*)(.*:[ \t]*[|>][+-]?\d?[ \t]*\r?\n)((?:\1[ \t].*\r?\n?|\r?\n)*)/gm,
      (_, indent: string, head: string, block: string) =>
        indent + head + block.replace(/\S.*/g, (line) => masks.of(line)),
    )
    .replace(
      new RegExp(
        String.raw`(\bname["']?:[ \t]*["']?([\w.-]+)["']?,?\s+["']?value["']?:[ \t]*)(${VALUE}|[^\r\n]*)`,
        "g",
      ),
      unlessKnown,
    )
    .replace(
      new RegExp(
        String.raw`(?<=^[ \t]*(?:export )?|Environment=(?:.* )?["']?)(([A-Z][A-Z\d_]*|[a-z]+_[a-z\d_]+)=)(${VALUE}|[^\s"']+)`,
        "gm",
      ),
      unlessKnown,
    )
    .replace(
      /(?<=\b(?:stats auth|auth_pass|(?:insecure-)?password|secret|(?:set|add)[-_]header|proxy_set_header|http-check send|option httpchk \S+ \S+)[ \t]+)(?![=:]).+/g,
      (rest) => masks.of(rest),
    );
  return maskLine(masks, masked);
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
