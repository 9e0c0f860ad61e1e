import { isIPv6 } from "node:net";
import { dirname } from "node:path";
import { type Script, sh } from "../clients/shell.ts";
import { joinHostPort, splitHostPort } from "../formats/address.ts";
import { PARKED_FOLDER } from "../formats/ledger.ts";
import { REDIRECT_TAG } from "../survey/probe.ts";
import { printBytes } from "./write.ts";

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
  const parked = PARKED_FOLDER + path;
  return sh`
    mkdir -p ${dirname(parked)}; [ -e ${parked} ] || { cp -pL ${path} ${parked}; sync ${parked}; }
    target=$(readlink -f ${path}); cp -a "$target" "$target.kubemend"
    ${printBytes(content)} >"$target.kubemend"; mv "$target.kubemend" "$target"`;
}

export const UNPARK_FILES = sh`
  if [ -d ${PARKED_FOLDER} ]; then
    find ${PARKED_FOLDER} -type f -printf '%P\n' | while read -r path; do
      target=$(readlink -f "/$path"); cp -a "$target" "$target.kubemend"
      cat ${PARKED_FOLDER}/"$path" >"$target.kubemend"; sync "$target.kubemend"; mv "$target.kubemend" "$target"
    done
    rm -r ${PARKED_FOLDER}
  fi`;
