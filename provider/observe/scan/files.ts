import { isIPv6 } from "node:net";
import type { Connection } from "../../clients/ssh.ts";
import { unique } from "../../collections.ts";
import { pathFrom, readPathList } from "../../formats/paths.ts";
import type { Script } from "../../formats/shell.ts";
import { BYTES, hashOf, valuesAfter } from "../../formats/text.ts";
import { LARGEST_FILE } from "../../limits.ts";
import type { ScannedFile, ScannedHost } from "../../model/scan.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { shellFile } from "../../scripts/load.ts";

export const SCANNED_FOLDERS = [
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
  if (isIPv6(address)) return `${address.split(":")[0]}:`;
  return `${address.replaceAll(".", "\\\\*\\.")}|${address.split(".")[0]}\\.[0-9.]+/[0-9]`;
}

function searchScript(roots: readonly string[], addresses: readonly string[]): Script {
  return shellFile(
    "scan.sh",
    {
      ADDRESSES: unique(addresses.map(patternFor)).join("|"),
      BUNDLE: `(BEGIN CERTIFICATE-.*){${LONGEST_CHAIN + 1}}`,
      GENERATED,
      TIME_LIMIT: SECONDS,
      LARGEST_FILE,
    },
    roots,
  );
}

function readSearch(output: string): ScannedHost {
  const valueOf = (keyword: string): string => valuesAfter(keyword, output)[0] ?? "";
  const count = (keyword: string): number => Number(valueOf(keyword));
  const [hits, targets] = [readPathList(valueOf("hits")), readPathList(valueOf("targets"))];
  if (hits.length !== targets.length) throw new RepairError("some of their links cannot be followed");
  const linksTo = Map.groupBy(hits, (_, index) => targets[index]);
  // A file with a NUL in it comes in pieces.
  const records = Buffer.from(valueOf("contents"), "base64")
    .toString(BYTES)
    .matchAll(/([^\0]*)\0([^\0]*)\0/gy);
  const pieces = Map.groupBy(records, ([, name = ""]) => pathFrom(Buffer.from(name, BYTES)));
  const files = [...pieces].flatMap(([target, [record, ...more]]): ScannedFile[] => {
    const content = record?.[2] ?? "";
    const links = unique(linksTo.get(target) ?? []).sort();
    const path = links.includes(target) ? target : (links[0] ?? target);
    return more.length > 0 ? [] : [{ path, aliases: unique([...links, target]), content, hash: hashOf(content) }];
  });
  return {
    files,
    binary: count("binary") + pieces.size - files.length,
    large: count("large"),
    ...(count("late") > 0 && { fault: `the search did not end within ${SECONDS} s, as when a mount hangs` }),
  };
}

/** Reads, in one round trip, the text files that may hold one of the addresses, and the certificates. */
export function searchFiles(
  connection: Pick<Connection, "run">,
  roots: readonly string[],
  addresses: readonly string[],
): Promise<ScannedHost> {
  return connection
    .run(searchScript(roots, addresses))
    .then(readSearch)
    .catch((error: unknown) => ({ files: [], binary: 0, large: 0, fault: messageOf(error).replace(/\.$/, "") }));
}
