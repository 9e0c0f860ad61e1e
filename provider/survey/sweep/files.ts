import { isIPv6 } from "node:net";
import { type Script, sh } from "../../clients/shell.ts";
import type { Connection } from "../../clients/ssh.ts";
import { unique } from "../../collections.ts";
import { valuesAfter } from "../../formats/text.ts";
import { LARGEST_FILE } from "../../limits.ts";
import { messageOf } from "../../problem.ts";
import { DEFINE_FILES, readFiles } from "../probe.ts";
import type { SweptHost } from "./facts.ts";

export const SWEPT_FOLDERS = [
  "/etc",
  "/lib/systemd/system",
  "/usr/lib/systemd/system",
  "/usr/local/lib/systemd/system",
];

// A link may lead into a mount of the very server that has moved, where every access hangs.
const SECONDS = 20;
// A file with more is a bundle of CAs.
const LONGEST_CHAIN = 8;
// Links lead to these too, but what is there is made by programs.
const GENERATED = "^/(proc|sys|dev|run|var/log)/";

/** Matches every spelling of an address and of the networks around it, and more. What it finds is checked here. */
function patternFor(address: string): string {
  if (isIPv6(address)) return `(^|[^0-9a-f])0*${address.split(":")[0]}:`;
  return `${address.replaceAll(".", "\\.")}|${address.split(".")[0]}\\.[0-9.]+/[0-9]`;
}

function searchScript(roots: readonly string[], addresses: readonly string[]): Script {
  return sh`
    set +e -f; IFS=${"\n"}
    ${DEFINE_FILES}
    each() { list=$1; shift; [ -z "$list" ] || printf '%s\n' "$list" | xargs -d '\n' "$@" 2>/dev/null; }
    found=$(timeout -s KILL ${SECONDS} find -L ${roots} \( -name '.kubemend-*' -o -name '*.log' -o -name "*$IFS*" \
      -o -path /etc/alternatives -o -path /etc/pki/ca-trust/extracted -o -path '/etc/ssl/certs/*' -xtype l \) -prune \
      -o -type f -size +0 \( -size +${LARGEST_FILE}c -printf 'large %p\n' -o -print \) 2>/dev/null)
    [ $? != 137 ] || echo late
    printf '%s\n' "$found" | grep '^large '
    small=$(printf '%s\n' "$found" | grep '^/')
    echo "binary $(each "$small" grep -IL '' | wc -l)"
    hits=$(
      each "$small" grep -IliE -e ${unique(addresses.map(patternFor)).join("|")}
      each "$small" grep -IHcF 'BEGIN CERTIFICATE-' | sed -n ${`s/:[1-${LONGEST_CHAIN}]$//p`}
    )
    targets=$(each "$hits" readlink -m)
    printf 'hit %s\n' $hits; printf 'target %s\n' $targets
    depth=0; files $(printf '%s\n' "$targets" | grep -vE ${GENERATED} | sort -u)
    true`;
}

function readSearch(output: string): SweptHost {
  const all = (keyword: string): string[] => valuesAfter(keyword, output);
  const [hits, targets] = [all("hit"), all("target")];
  const byTarget = Map.groupBy(hits, (_, index) => targets[index]);
  const files = Object.entries(readFiles(output)).map(([target, { content, hash }]) => {
    const links = unique(byTarget.get(target) ?? []).sort();
    const path = links.includes(target) ? target : (links[0] ?? target);
    return { path, aliases: unique([...links, target]), content, hash };
  });
  const texts = files.filter(({ content }) => !content.includes("\0"));
  return {
    files: texts,
    binary: Number(all("binary")[0]) + files.length - texts.length,
    large: unique(all("large")).length,
    ...(/^late$/m.test(output) && { fault: `the search did not end within ${SECONDS} s, as when a mount hangs` }),
  };
}

/** Reads, in one round trip, the text files that may hold one of the addresses, and the certificates. */
export function searchFiles(
  connection: Pick<Connection, "run">,
  roots: readonly string[],
  addresses: readonly string[],
): Promise<SweptHost> {
  return connection
    .run(searchScript(roots, addresses))
    .then(readSearch)
    .catch((error: unknown) => ({ files: [], binary: 0, large: 0, fault: messageOf(error).replace(/\.$/, "") }));
}
