import { createHmac, randomBytes } from "node:crypto";
import { parseAddress, splitHostPort } from "../address.ts";
import { TOKENS } from "../log-errors.ts";
import { withPublicHalves } from "./keys.ts";

/** Equal secrets get equal masks within one saved file, from which none can be guessed. */
export class Masks {
  readonly #key = randomBytes(32);
  readonly #secrets = new Set<string>();

  of(secret: string): string {
    const bare = secret.trim().replace(/^(["'])(.*)\1$/s, "$2");
    if (/^masked-[\da-f]{12}$/.test(bare)) return bare;
    this.#secrets.add(bare);
    return this.blank(bare);
  }

  /** For what is masked because it is not needed. It is likely no secret, so it is not looked for elsewhere. */
  blank(text: string): string {
    return `masked-${createHmac("sha256", this.#key).update(text).digest("hex").slice(0, 12)}`;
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

const TELLING = String.raw`[\w.-]*(?:pass|pwd|secret|token|credential|auth(?!oriz|entic|orit)|key(?!s\b)|bearer|cookie|dsn)[\w.-]*`;
const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;

export const isTelling = (name: string): boolean => new RegExp(`^${TELLING}$`, "i").test(name);

/** The flags that say where and who a component is, and how it runs. Any other may hold anything. */
const READ_FLAG =
  /(^|-)(addr(ess)?(es)?|urls?|servers?|endpoints?|issuer|ip|cidr|range|port|dns|domain|names?|override|cluster(-state)?|prefix|image|driver|runtime|provider|mode|bytes|file|dir|path|(kube)?conf(ig)?)$/;

export const isReadFlag = (name: string): boolean => READ_FLAG.test(name) && !isTelling(name);

/** A switch, a small number, an address or a path. Base64 may begin with a slash too, but has no dot or dash. */
export function isHarmless(value: string): boolean {
  const bare = value.trim().replace(/^["']|["']$/g, "");
  const isPath =
    /^-?\/[\w./-]*$/.test(bare) &&
    /[.-]|^\/(etc|var|usr|opt|run|home|root|dev|srv|data|mnt|s?bin|lib)(\/|$)|^\/$/.test(bare);
  const isAddress =
    parseAddress(bare.replace(/\/\d+$/, "")) ?? parseAddress(splitHostPort(bare)?.host.replace(/^\d+$/, "") ?? "");
  return (
    isPath ||
    (isAddress !== undefined && /^[\da-f.:/[\]]+$/i.test(bare) && /[.:]/.test(bare)) ||
    /^(true|false|\d{1,5}(ms|[smh])?|\W{0,2})$/i.test(bare)
  );
}

function maskValue(masks: Masks, value: string): string {
  const quote = /^["']/.exec(value)?.[0] ?? "";
  return isHarmless(value) ? value : quote + masks.of(value) + quote;
}

/** For a command line. A value that is a variable is masked where that is set. */
export function maskFlags(masks: Masks, line: string): string {
  const flag = new RegExp(String.raw`(?<![\w-])(--([a-z][\w.-]*)(?:=|[ \t]+(?!-)))(${QUOTED}|[^\s"'\\$][^\s"']*)`, "g");
  return line.replace(flag, (whole, head: string, name: string, value: string) =>
    isReadFlag(name) ? whole : head + maskValue(masks, value),
  );
}

/** For any text: the values of settings with telling names, the logins in URLs, and tokens of known shapes. */
export function maskTelling(masks: Masks, text: string): string {
  const mask = (_: string, head: string, value: string): string => head + maskValue(masks, value);
  return withPublicHalves(text)
    .replace(/(?<=:\/\/)[^\s"',]+(?=@)/g, (login) => masks.of(login))
    .replace(new RegExp(String.raw`(\b${TELLING}["']?[ \t]*=[ \t]*)(${QUOTED}|[^\s"']+)`, "gi"), mask)
    .replace(new RegExp(String.raw`(--${TELLING}[ \t]+)(${QUOTED}|[^\s"'\\-][^\s"']*)`, "gi"), mask)
    .replace(new RegExp(String.raw`("${TELLING}":[ \t]*)(${QUOTED})`, "gi"), mask)
    .replace(TOKENS, (token) => masks.of(token));
}
