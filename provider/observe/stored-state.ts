import { dirname } from "node:path";
import type { Connection } from "../clients/ssh.ts";
import type { BoltFile } from "../formats/bbolt.ts";
import { DamagedData, decoding } from "../formats/damaged-data.ts";
import { readStoredState, type StoredState } from "../formats/etcd-data.ts";
import { replayMembership } from "../formats/logged-members.ts";
import { type Script, sh } from "../formats/shell.ts";
import type { EtcdData } from "../model/probe.ts";
import { RepairError } from "../problem.ts";
import { storedLog } from "./stored-log.ts";

/**
 * The newer of the two meta pages names the root page. Two commits later, which is 0.2 s on a busy member, that page
 * holds something else. So the host follows the pointers itself, and keeps the pages only if no commit came between.
 * It judges nothing: of a file that makes no sense it sends the start.
 */
function headScript(database: string): Script {
  return sh`
    file=${database}
    [ -e "$file" ] || exit 0
    number() { od -An -j "$1" -N "$2" -td"$2" "$file"; }
    commits() { echo $(number 64 8) $(number $((size + 64)) 8); }
    length=$(stat -Lc %s "$file"); size=0
    [ $length -lt 80 ] || size=$(number 24 4)
    if [ $size -lt 512 ] || [ $size -gt 65536 ] || [ $length -lt $((2 * size)) ]; then
      echo $length; head -c 80 "$file" | base64; exit
    fi
    size=$((size))
    for attempt in $(seq 100); do
      set -- $(commits)
      root=$(($(number $(($2 > $1 ? size + 32 : 32)) 4)))
      children=$(od -An -v -j $((root * size)) -N 256 -w16 -tu4 "$file" 2>/dev/null |
        awk 'NR == 1 && $3 % 65536 == 1 { left = int($3 / 65536); next } left-- > 0 { print $3 }')
      pages=$(for page in 0 1 $root $children; do dd if="$file" bs=$size skip=$page count=1 || :; done | base64)
      if [ "$(commits)" = "$1 $2" ]; then stat -Lc %s "$file"; echo "$pages"; exit; fi
    done
    printf '%s changes too fast to be read.\n' "$file" >&2; exit 1`;
}

/** The database stays on its host, and only a few pages travel. */
export function databaseOn(connection: Connection, path: string): BoltFile {
  return {
    path,
    async head() {
      const [length, ...pages] = (await connection.run(headScript(path))).split("\n");
      if (!length) throw new DamagedData(path, "is missing");
      if (length !== "0" && !pages[0]) throw new RepairError(`${path} could not be read.`);
      return { length: Number(length), pages: Buffer.from(pages.join(""), "base64") };
    },
    async read(offset, length) {
      const script = sh`dd if=${path} iflag=skip_bytes,count_bytes bs=64k skip=${offset} count=${length} | base64`;
      const bytes = Buffer.from(await connection.run(script), "base64");
      if (bytes.length < length) throw new RepairError(`${path} could not be read at byte ${offset}.`);
      return bytes;
    },
  };
}

export type DataFolders = Pick<EtcdData, "directory" | "walDirectory">;

export function databaseOf({ directory }: DataFolders): string {
  return `${directory}/member/snap/db`;
}

export function logFolderOf({ directory, walDirectory }: DataFolders): string {
  return walDirectory ?? `${directory}/member/wal`;
}

/**
 * What a member has on disk. A member that started without a quorum answers no call, but its files can be read.
 * Rejects with `DamagedData` only if they were read and make no sense.
 */
export async function storedState(connection: Connection, data: DataFolders): Promise<StoredState> {
  const database = databaseOf(data);
  const { hasTrueMembers, ...stored } = await readStoredState(databaseOn(connection, database));
  const folders = { snap: dirname(database), wal: logFolderOf(data) };
  const log = await storedLog(connection, folders, hasTrueMembers ? stored.index : undefined);
  if (log.reach < stored.index) throw new DamagedData(log.newestFile, "is cut short: the database is ahead of it");
  if (hasTrueMembers) return stored;

  const { snapshot = { index: 0n, members: [], removed: [] } } = log;
  // The mark that an entry is committed may reach the disk after its effect.
  const committed = Math.max(Number(log.commit), stored.index);
  const entries = log.entries.filter(({ index }) => index > snapshot.index && index <= committed);
  const applied = [...stored.members.map(({ id }) => id), ...stored.removed];
  const { members, removed } = decoding(log.newestFile, "a change of membership", () =>
    replayMembership(snapshot, entries, applied),
  );
  // From 3.6 on, a member announces its name to the database alone, also while the cluster is being upgraded.
  const nameOf = (id: string): string => stored.members.find((member) => member.id === id)?.name ?? "";
  return { ...stored, removed, members: members.map((one) => ({ ...one, name: one.name || nameOf(one.id) })) };
}
