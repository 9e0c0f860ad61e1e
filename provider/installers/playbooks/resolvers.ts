import { parseAddress } from "../../formats/address.ts";
import type { Machine } from "../../formats/balancer.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { appendLines, editText, linesOf, newlineOf, quotable, withoutMark } from "../../formats/text.ts";

export const RESOLV_CONF = "/etc/resolv.conf";

/** The names in one of dnsmasq's `address=/NAME/ADDRESS` or `host-record=NAME,ADDRESS` lines. */
function namesIn(line: string): string[] {
  const value = /^\s*(?:address|host-record)\s*=([^#]*)/.exec(line)?.[1] ?? "";
  return value
    .toLowerCase()
    .split(/[\s/,]+/)
    .filter((word) => /[a-z]/.test(word) && !parseAddress(word));
}

export function recordedNames(content: string): string[] {
  return linesOf(withoutMark(content)).flatMap(namesIn);
}

/** Adds the records that are missing, in the file's own style. A line that also has another name is never dropped. */
export function editRecords(content: string, add: readonly Machine[], drop: readonly string[]): string {
  const isDropped = (name: string): boolean => drop.some((gone) => `${gone}.`.startsWith(`${name}.`));
  return editText(content, (text) => {
    const kept = linesOf(text).filter((line) => namesIn(line).length === 0 || !namesIn(line).every(isDropped));
    const records = add
      .filter(({ name }) => !kept.flatMap(namesIn).includes(name))
      .map(({ name, address }) =>
        /^\s*host-record/m.test(text) ? `host-record=${name},${address}` : `address=/${name}/${address}`,
      );
    return appendLines(kept.join(""), records.map(quotable));
  });
}

export function nameserversIn(content: string): string[] {
  return withoutMark(content).match(/(?<=^nameserver[ \t]+)\S+/gm) ?? [];
}

/** Puts these first. Once OKD has pointed the file at the host's own dnsmasq, it stays as it is. */
export function withNameservers(content: string, servers: readonly string[]): string {
  if (content.includes("99-origin-dns")) return content;
  const missing = servers.filter((server) => !nameserversIn(content).includes(server));
  return editText(
    content,
    (text) => missing.map((one) => `nameserver ${quotable(one)}${newlineOf(text)}`).join("") + text,
  );
}

/**
 * Prints each name with its addresses. With `dnsOnly` /etc/hosts is left out, as it is for the API server: its
 * container has a copy from when it started, and dnsmasq knows that file only as of its own last reload.
 */
export function lookUp(names: readonly string[], dnsOnly: boolean): Script {
  return sh`
    for name in ${names}; do
      echo "$name" $(RES_OPTIONS='timeout:2 attempts:1' getent ${dnsOnly ? ["-s", "dns"] : []} ahosts "$name" | cut -d' ' -f1 | sort -u)
    done`;
}

export function readAnswers(output: string): Record<string, string[]> {
  const lines = output.match(/.+/g) ?? [];
  return Object.fromEntries(lines.map((line) => line.split(" ")).map(([name = "", ...found]) => [name, found]));
}
