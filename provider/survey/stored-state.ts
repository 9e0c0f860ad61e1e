import { type Script, sh } from "../clients/shell.ts";
import type { Connection } from "../clients/ssh.ts";
import type { BoltFile } from "../formats/bbolt.ts";
import { readStoredState, type StoredState } from "../formats/etcd-data.ts";

const BOLT_MAGIC = 0xed0cdaed;

/**
 * The newer of the two meta pages names the root page. Two commits later, which is 0.2 s on a busy member, that page
 * holds something else. So the host follows the pointer itself, and keeps the page only if no commit came between.
 */
function rootPageScript(database: string): Script {
  return sh`
    number() { od -An -j "$1" -N "$2" -tu"$2" ${database}; }
    fail() { printf '%s %s\n' ${database} "$1" >&2; exit 1; }
    [ "$(number 16 4)" -eq ${BOLT_MAGIC} ] || fail "is not an etcd database."
    size=$(($(number 24 4)))
    commits() { echo $(number 64 8) $(number $((size + 64)) 8); }
    for attempt in $(seq 100); do
      set -- $(commits)
      root=$(($(number $(($2 > $1 ? size + 32 : 32)) 8)))
      page=$(dd if=${database} bs=$size skip=$root count=1 | base64)
      if [ "$(commits)" = "$1 $2" ]; then echo "$page"; exit; fi
    done
    fail "changes too fast to be read."`;
}

/** The database stays on its host, and only a few pages travel. */
export function databaseOn(connection: Connection, database: string): BoltFile {
  const bytes = async (script: Script): Promise<Buffer> => Buffer.from(await connection.run(script), "base64");
  return {
    rootPage: () => bytes(rootPageScript(database)),
    read: (offset, length) =>
      bytes(sh`dd if=${database} iflag=skip_bytes,count_bytes bs=64k skip=${offset} count=${length} | base64`),
  };
}

/** What a member has on disk. A member that started without a quorum answers no call, but its file can be read. */
export function storedState(connection: Connection, dataDir: string): Promise<StoredState> {
  return readStoredState(databaseOn(connection, `${dataDir}/member/snap/db`));
}
