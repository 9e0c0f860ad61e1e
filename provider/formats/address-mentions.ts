// Tells where in a text an address stands as one. Data folders, Nodes and members are often named after the address
// that a host first had, and those names stay when it moves.
//
// The context is looked at only where an address was found, and no pattern can run back over more than a few others.
import type { Splice } from "./text.ts";

// What may stand right before an address, though it ends in a letter or digit: `\n`, `\u003d`, `%2F`, or `-h` as an option.
const LEAD = String.raw`\\[nrt]|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|%[\da-fA-F]{2}|(?<![\w-])-[A-Za-uw-z]`;
// The boundaries keep out longer addresses, versions (v1.2.3.4, 1.2.3.4.5) and names (10.0.0.1.nip.io).
const DOTTED = String.raw`\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z\d]|\.[A-Za-z\d])`;
// In a regular expression, it is one address only if the pattern adds nothing to its last number.
const ESCAPED = String.raw`(?<!\\\.)\d{1,3}(?:\\{1,2}\.\d{1,3}){3}(?![A-Za-z\d.[*+?{]|\([\d[]|\\{1,2}[.dw])`;
const IPV4 = String.raw`(?=\d{1,3}\\{0,2}\.\d)(?:(?<![A-Za-z\d]\.?)|(?<=${LEAD}))(?:${DOTTED}|${ESCAPED})`;
const IPV6 = String.raw`(?=[\da-fA-F]{0,4}:)(?:(?<![\w:])|(?<=${LEAD}|\bIP:))[\da-fA-F]{0,4}(?::[\da-fA-F]{0,4}){2,8}\d?(?![\w:]|\.\d)`;
const CANDIDATE = new RegExp(`${IPV4}|${IPV6}`, "g");

// haproxy puts the port after the last colon, with no brackets.
const HAS_BARE_PORT = /(?<=\b(?:server[ \t]+\S+|bind)[ \t]+["']?(?:\w{3,4}@)?)/y;

/** A place in a text, by what stands before and after the address. */
function context(before: string, after = ""): (text: string, mention: Splice) => boolean {
  const [lead, tail] = [new RegExp(`(?<=${before})`, "iy"), new RegExp(after, "iy")];
  return (text, { start, end }) => {
    [lead.lastIndex, tail.lastIndex] = [start, end];
    return tail.test(text) && lead.test(text);
  };
}

// JSON may escape a slash.
const SLASH = String.raw`\\?/`;
const IN_FILE_NAME = String.raw`[\w.+~\x80-\uFFFF-]`;

const isInPath = context(String.raw`/${IN_FILE_NAME}{0,255}\[?|%2F[\w.-]{1,255}%2F`);

/** Where a slash comes before an address all the same. */
const AFTER_SLASH = [
  // The host of a URL or of a share.
  context(String.raw`(?:^|[^\w/\\.~})-]|\\[nrt])${SLASH}${SLASH}\[?`),
  context(String.raw`\b(?:dns|passthrough):///\[?|/dev/(?:tcp|udp)/|/ip[46]/|/by-path/ip-\[?`),
  // dnsmasq's `server=/DOMAIN/ADDRESS`.
  context(String.raw`\b(?:address|server|local)=/(?:[\w.*#-]{0,255}/){1,32}`, String.raw`(?![\w/-])`),
  // A list such as `ADDRESS/ADDRESS`.
  context(String.raw`(?<![\w./-])(?:\d{1,3}(?:\.\d{1,3}){3}(?:/\d{1,2})?/){1,16}`, String.raw`(?!/[a-z])`),
  // The runtime finds a registry's settings by this folder's name, so it is copied under the new address.
  context(String.raw`/(?:containerd|docker)/certs\.d/\[?`),
];

// Quotes may be escaped, as in JSON within JSON.
const QUOTE = String.raw`(?:\\{0,3}["'])?`;
const NAME_KEY = String.raw`(?:hostname[-_]?override|(?:node|member|etcd)[-_.]?name|kubernetes\.io/hostname|(?<![\w.-])(?:--)?name)`;
// A kubeconfig refers to its entries by their names.
const REFERENCE = String.raw`(?<![\w.-])(?:cluster|user|current-context)${QUOTE}:`;
// With a port or a path, a value is more than a name.
const ENDS = String.raw`(?![:/]\w)`;

const NAMES = [
  context(String.raw`system:node:`),
  context(String.raw`(?:${NAME_KEY}${QUOTE}[ \t]*[=:]|${REFERENCE})[ \t]*${QUOTE}`, ENDS),
  // A flag whose value is the next word or the next item of a list.
  context(String.raw`--(?:name|${NAME_KEY})${QUOTE}(?:\s+[-\\]\s|,|\s)\s*${QUOTE}`, ENDS),
  // A variable in a container's `env`.
  context(String.raw`${NAME_KEY}${QUOTE}[\s,]+${QUOTE}value${QUOTE}:[ \t]*${QUOTE}`, ENDS),
  // The values of a node affinity.
  context(
    String.raw`kubernetes\.io/hostname\W{1,80}(?:operator\W{1,9}\w{2,5}\W{1,80})?values${QUOTE}:[\s\d.,"'[-]{0,999}`,
  ),
  // A member in `--initial-cluster`, and a master in kubeadm's ClusterStatus.
  context("", String.raw`=https?://|:\s+advertiseAddress:`),
];

// Joined to a word, as in `etcd-10.0.1.1` or `10.0.1.1-key.pem`, but not in a range or a shell's default value.
const IN_WORD = [
  context(String.raw`(?<![\w\\]|\$\{|:(?=[\da-f]{1,4}[-_]))[a-z]\w{0,63}(?:-\d{1,4})?[-_]|\\n[a-z]\w{0,63}[-_]`),
  context("", String.raw`[-_](?![\da-f]{1,4}:)[a-z]`),
];

function isAddress(text: string, mention: Splice): boolean {
  const fits = (test: ReturnType<typeof context>): boolean => test(text, mention);
  if (fits(isInPath)) return AFTER_SLASH.some(fits);
  return !NAMES.some(fits) && (mention.text.includes(":") || !IN_WORD.some(fits));
}

/** The stretches of a text that look like an IP address, and are no part of a path or a name. */
export function mentionsIn(text: string): Splice[] {
  return [...text.matchAll(CANDIDATE)]
    .map(({ 0: found, index: start }) => {
      HAS_BARE_PORT.lastIndex = start;
      const written = found.includes(":") && HAS_BARE_PORT.test(text) ? found.replace(/(?<!:):\d+$/, "") : found;
      return { start, end: start + written.length, text: written };
    })
    .filter((mention) => isAddress(text, mention));
}
