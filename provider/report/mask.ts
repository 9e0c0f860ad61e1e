// A report leaves the operator's machine, so in doubt a value is masked.
import { basename } from "node:path";
import { addressesIn } from "../formats/address.ts";

export const MASK = "********";

const SECRET_NAME =
  /pass(?:word|wd|phrase)|[_.-]pass[_.-]|secret|token|credential|(?:pass|pwd?|psk|keys?|auth|authorization|cookie|-data)\d*$/i;
const NAMES_A_PLACE = /(?:file|path|dir|key)$/i;
const PLACE = /^["']?~?(?:\/[\w.@-]+){2,}\/?["']?$/;
const SECRET_FILE = /pass|secret|token|credential|shadow|netrc|[.-]key(?:\.pem)?$/i;

const NAME = String.raw`(?<![\w.-])[\w.-]+(?![\w.-])`;
// It may span lines, and shells join it to whatever touches it.
const QUOTED = String.raw`(?:"(?:[^"\\]|\\[^])*"|'[^']*')`;
const WORD = new RegExp(String.raw`(?:${QUOTED}|\\[^]|\S)+`, "y");
const FLOW_VALUE = new RegExp(String.raw`(?:${QUOTED}|.)+?(?=,\s*["']?[\w.-]+["']?:|[ }\],]*$)`, "my");
const REST_OF_LINE = new RegExp(String.raw`${QUOTED}?(?:\\\n|.)*`, "y");
const REST_OF_QUOTE: Readonly<Record<string, RegExp>> = {
  '"': /(?:(?! --\w)[^"\\]|\\[^])*/y,
  "'": /(?:(?! --\w)[^'])*/y,
};

/** What may come before a setting that has its line to itself. */
const LINE_START = /^[\s#;-]*(?:export\s+)?["']?$/;
const LONGEST_INDENT = 200;

function isHarmless(name: string, value: string): boolean {
  if (name === "proxy_pass") return true;
  return /^(?:true|false|""|''|)$/.test(value) || (NAMES_A_PLACE.test(name) && PLACE.test(value.replace(/;$/, "")));
}

/** Masks the values of secret names. `lead` matches up to a value, with the name as its first group. */
function maskValues(text: string, lead: RegExp, extentOf: (ownsLine: boolean, lead: string) => RegExp): string {
  let [masked, done] = ["", 0];
  for (const { 0: whole, 1: name = "", index } of text.matchAll(lead)) {
    const start = index + whole.length;
    if (start < done || !SECRET_NAME.test(name)) continue;
    const before =
      text
        .slice(Math.max(0, index - LONGEST_INDENT), index)
        .split("\n")
        .at(-1) ?? "";
    // As in systemd's Environment="NAME=two words".
    const quoted = whole === `${name}=` ? REST_OF_QUOTE[text[index - 1] ?? ""] : undefined;
    // A flag has its line to itself only as an item of a list.
    const ownsLine = LINE_START.test(before) && (!name.startsWith("-") || before.includes("- "));
    const extent = quoted ?? extentOf(ownsLine, whole);
    extent.lastIndex = start;
    const [value = ""] = extent.exec(text) ?? [];
    if (isHarmless(name, value.trim())) continue;
    masked += text.slice(done, start) + MASK;
    done = start + value.length;
  }
  return masked + text.slice(done);
}

/** `name: value` and `name=value`, alone on a line or among others. */
function maskSettings(text: string): string {
  return maskValues(text, new RegExp(String.raw`(${NAME})\\?["']?[ \t]*(?:=>?|:)[ \t]*`, "g"), (ownsLine, lead) =>
    ownsLine ? REST_OF_LINE : lead.includes("=") ? WORD : FLOW_VALUE,
  );
}

/** `auth_pass value`, `stats auth value` and `--password value`, also as the next item of a list. */
function maskDirectives(text: string): string {
  const lead = new RegExp(
    String.raw`(${NAME})(?:[ \t]+(?:\\\n\s*)?(?=[^\s=:])|(?<=--[\w-]{1,64})["']?(?:\n\s*- |, *))`,
    "g",
  );
  return maskValues(text, lead, (ownsLine) => (ownsLine ? REST_OF_LINE : WORD));
}

/** A container's environment has the name in one setting and the value in the next. */
function maskEnvironment(text: string): string {
  const lead = /\bname"?: *["']?([\w.-]+)["']?,?\s+"?value"?: */g;
  return maskValues(text, lead, () => REST_OF_LINE);
}

/** In YAML, whatever is indented below a secret belongs to it. */
function maskBlocks(text: string): string {
  const kept: string[] = [];
  let secret: { column: number; masked: boolean } | undefined;
  let isSecretVariable = false;
  for (const line of text.split("\n")) {
    const indent = line.search(/\S/);
    if (secret && (indent < 0 || indent > secret.column || line.startsWith(`${" ".repeat(secret.column)}- `))) {
      if (indent < 0) kept.push(line);
      else if (!secret.masked) kept.push(line.slice(0, indent) + MASK);
      secret.masked ||= indent >= 0;
      continue;
    }
    const [, lead = "", name = "", value = ""] = /^(\s*(?:- +)?)["']?([\w.-]+)["']?:(?=\s|$)(.*)/.exec(line) ?? [];
    const opens: boolean = SECRET_NAME.test(name) || (name === "value" && isSecretVariable);
    secret = opens ? { column: lead.length, masked: false } : undefined;
    isSecretVariable = name === "name" && SECRET_NAME.test(value.replace(/["',\s]/g, ""));
    kept.push(line);
  }
  return kept.join("\n");
}

function maskPem(text: string): string {
  return text.replace(/-----BEGIN ([A-Z\d ]+)-----[^]*?(?:-----END \1-----|$)/g, (_, kind: string) =>
    kind === "CERTIFICATE" ? "(a certificate)" : MASK,
  );
}

/** Secrets that are known by their own form, or by what stands around them. */
const SHAPES: readonly RegExp[] = [
  // A login in a URL, or before a proxy's address.
  /(?<=:\/\/)\S{1,512}(?=@)/g,
  /(?<=[\s="'][\w.-]{1,64}:)(?!\/\/)\S{1,256}(?=@(?!sha256:))/g,
  /(?<=\b(?:Bearer|Basic) )[^\s"']+/g,
  /(?<=\s(?:-u|--user)[ =]["']?[\w.@-]{1,64}:)\S+/g,
  /(?<=\bsshpass -p ?)\S+/g,
  /(?<=<[\w-]{0,32}(?:password|secret|token)>)[^<]+/gi,
  // kube-vip's BGP peers, as address:AS:password:multihop.
  /(?<=(?:\.\d{1,3}|\]):\d{1,10}:)[^\s:,]+(?=:(?:true|false))/g,
  // Kubernetes' bootstrap tokens, RKE2's tokens, JSON web tokens and password hashes.
  /\b[a-z\d]{6}\.[a-z\d]{16}\b/g,
  /\bK10[\da-f]+::\S+/g,
  /\beyJ[\w-]+\.[\w.-]+/g,
  /\$(?:\d[a-z]?|y|apr1)\$[\w$./]{12,}/g,
];

function maskShapes(text: string): string {
  return SHAPES.reduce((masked, shape) => masked.replace(shape, MASK), text);
}

/** A long run of hexadecimal or base64 is a key more often than not. */
function maskNoise(text: string): string {
  return text.replace(/[A-Za-z\d+/]{32,}=*/g, (run) =>
    /\d/.test(run) && (!run.includes("/") || /[A-Z]/.test(run)) ? MASK : run,
  );
}

/** For the plan's own words, in which "password" and a colon are only words. */
export function maskSentence(text: string): string {
  return maskShapes(maskValues(text, new RegExp(`(${NAME})=`, "g"), () => WORD));
}

/** A file's text without its secrets. Of a file that is named like a secret, only the addresses are left. */
export function maskFile(path: string, text: string): string {
  if (SECRET_FILE.test(basename(path))) return text.replace(/.+/g, (line) => [...addressesIn(line), MASK].join(" "));
  const masks = [maskPem, maskBlocks, maskEnvironment, maskSettings, maskDirectives, maskShapes, maskNoise];
  return masks.reduce((masked, mask) => mask(masked), text);
}
