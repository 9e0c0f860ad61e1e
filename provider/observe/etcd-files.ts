import { unique } from "../collections.ts";
import { type Script, sh } from "../formats/shell.ts";
import { readWalIdentity } from "../formats/wal.ts";
import type { EtcdFolders, Probe } from "../model/probe.ts";

/** Prints one line that tells whose data the folders hold, or why that cannot be told. */
export function etcdFilesScript({ dataDir, walDir = `${dataDir}/member/wal` }: EtcdFolders): Script {
  return sh`
    wal=$(ls ${walDir}/*.wal 2>/dev/null | tail -n 1)
    if [ -n "$wal" ]; then
      echo "data log :$(head -c 96 "$wal" | base64 -w0) $(du -skc ${dataDir}/member/ ${walDir}/ | tail -n 1 | cut -f1)"
    elif [ -s ${dataDir}/member/snap/db ]; then echo "data database"
    else echo "data none"
    fi 2>/dev/null
    for path in ${[dataDir, `${dataDir}/member`, walDir]}; do
      [ ! -L "$path" ] || [ -e "$path" ] || printf 'data link %s\n' "$path"
    done`;
}

export function readEtcdFiles(line: string, { dataDir, walDir }: EtcdFolders): Pick<Probe, "etcdData" | "dataFault"> {
  const [kind, head = "", kilobytes] = line.split(" ");
  const log = walDir ?? `${dataDir}/member/wal`;
  if (kind === "link") return { dataFault: `${line.slice("link ".length)} is a link that leads nowhere` };
  if (kind === "database") return { dataFault: `${dataDir} has a database, but ${log} has no write-ahead log` };
  if (kind !== "log") return {};
  const identity = readWalIdentity(Buffer.from(head.slice(1), "base64"));
  return identity
    ? { etcdData: { ...identity, bytes: Number(kilobytes) * 1024, directory: dataDir, walDirectory: walDir } }
    : { dataFault: `the write-ahead log in ${log} cannot be read` };
}

/** Lists the places where people put a member's data aside. A `member` folder does not change once etcd has made it. */
export function dataBesideScript(dataDir: string): Script {
  return sh`
    made=$(stat -Lc %Y ${dataDir}/member 2>/dev/null)
    for folder in ${dataDir}/member?* ${dataDir}/*/member ${dataDir}?*/member ${dataDir}?*; do
      written=$([ ! -s "$folder/snap/db" ] || stat -Lc %Y "$folder/snap/db")
      [ -z "$written" ] || [ "$written" -gt "\${made:-$written}" ] || printf 'beside %s %s\n' "$written" "$folder"
    done`;
}

export function readDataBeside(lines: readonly string[], dataDir: string): Probe["dataBeside"] {
  return unique(lines)
    .map((line) => ({ path: line.replace(/^\d+ /, ""), modifiedAt: Number.parseInt(line) * 1000 }))
    .filter(({ path }) => path.startsWith(dataDir) && !path.endsWith(".kubemend"));
}
