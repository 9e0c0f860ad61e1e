import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import type { Connection } from "../clients/ssh.ts";
import { type Script, sh } from "../formats/shell.ts";
import { commitMark } from "../formats/wal.ts";
import type { EtcdFolders } from "../model/probe.ts";
import { copyData } from "./etcd-folders.ts";

/**
 * etcd acknowledges a write before the mark that it is committed reaches the disk, and a forced cluster drops all that
 * is not marked. So we mark the whole log, as an election that the survivor won would have done.
 * `walDirectory` holds the *.wal files, and no etcd may be running on them.
 */
export async function commitLog(connection: Connection, walDirectory: string): Promise<void> {
  const file = (await connection.run(sh`ls ${walDirectory}/*.wal | tail -n 1`)).trimEnd();
  // Most of its 64 MB are zeros or repeat themselves.
  const mark = commitMark(file, gunzipSync(await buffer(connection.read(sh`gzip -1 <${file}`))));
  if (!mark) return;
  await connection.run(
    sh`truncate -s ${mark.offset} ${file}; echo ${mark.frame.toString("base64")} | base64 -d >>${file}; sync ${file}`,
  );
}

/**
 * The database file alone trails the log, so a forced cluster of one runs on a copy until it has applied the rest.
 * The flag never touches the real data or its settings, and the copy listens on sockets in its own folder only.
 */
function applyLog(work: string, name: string): Script {
  const log = `${work}/etcd.log`;
  return sh`
    tool etcd --name ${name} --data-dir ${`${work}/copy`} --force-new-cluster --listen-peer-urls unix://peer:0 \
      --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 >${log} 2>&1 </dev/null &
    runner=$!
    end_copy() {
      for file in $(grep -lx etcd /proc/[0-9]*/comm 2>/dev/null); do
        process=\${file%/comm}
        ! grep -qaF -e ${name} "$process/cmdline" 2>/dev/null || kill "\${process#/proc/}"
      done
      wait $runner || true
    }
    tries=0
    until grep -q 'ready to serve client requests' ${log}; do
      tries=$((tries + 1))
      if [ $tries -gt 6000 ] || ! kill -0 $runner 2>/dev/null; then end_copy; tail -n 8 ${log} >&2; exit 1; fi
      sleep 0.1
    done
    end_copy
    mv ${`${work}/copy/member/snap/db`} ${`${work}/snapshot.db`}; rm -r ${`${work}/copy`}`;
}

interface Survivor extends EtcdFolders {
  readonly work: string;
  /** Tells the copy's process from any other etcd. */
  readonly name: string;
  /** Defines `tool`, which runs etcd in `work`. */
  readonly setUp: Script;
}

/** Leaves `snapshot.db` in `work`, with every write that the survivor holds. */
export async function saveSurvivorDatabase(
  connection: Connection,
  { work, name, setUp, ...folders }: Survivor,
): Promise<void> {
  const copy = `${work}/copy`;
  await connection.run(copyData(folders, copy), { slow: true });
  await commitLog(connection, `${copy}/member/wal`);
  await connection.run(
    sh`
      ${setUp}
      ${applyLog(work, name)}`,
    { slow: true },
  );
}
