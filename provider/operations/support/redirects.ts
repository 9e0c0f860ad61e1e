import { isIPv6 } from "node:net";
import { joinHostPort, splitHostPort } from "../../formats/address.ts";
import { PARKED_FOLDER, PARKED_SUMS } from "../../formats/ledger.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { REDIRECT_TAG } from "../../observe/probe.ts";
import { shellFile } from "../../scripts/load.ts";
import { DEFINE_REPLACE } from "../files/replace.ts";
import { replaceFile } from "../files/write.ts";

/** Sends this host's own connections for one URL to another. The tag lets any later run find the rule. */
export function redirect(from: string, to: string, group: string): Script {
  const [old, next] = [splitHostPort(from), splitHostPort(to)];
  if (!old || !next || from === to) return sh``;
  return sh`${isIPv6(old.host) ? "ip6tables" : "iptables"} -w -t nat -I OUTPUT -p tcp -d ${old.host} --dport ${old.port} \
    -m comment --comment ${`${REDIRECT_TAG}-${group}`} -j DNAT --to-destination ${joinHostPort(next.host, next.port)}`;
}

export function dropRedirects(group = ""): Script {
  return sh`
    for tool in iptables ip6tables; do
      "$tool-save" 2>/dev/null | grep -F -e ${`${REDIRECT_TAG}-${group}`} | tr -d '"' | while read -r _ rule; do
        "$tool" -w -t nat -D $rule
      done
    done`;
}

export const DROP_REDIRECTS = dropRedirects();

/** Puts a temporary version in a file's place. The real one waits where any later run finds it. */
export function parkFile(path: string, content: string): Script {
  return sh`${[DEFINE_REPLACE, sh`park ${path}`, replaceFile(path, content)]}`;
}

const UNPARK = sh`${[DEFINE_REPLACE, shellFile("unpark.sh")]}`;

export const UNPARK_FILES = sh`
  if [ -d ${PARKED_FOLDER} ]; then
    find ${PARKED_FOLDER} -path ${PARKED_SUMS} -prune -o -type f ! -name '.kubemend-*' -exec sh -ec ${UNPARK.source} sh {} +
    rm -r ${PARKED_FOLDER}
  fi`;
