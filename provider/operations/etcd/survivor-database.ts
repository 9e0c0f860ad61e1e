import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import type { Connection } from "../../clients/ssh.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { commitMark } from "../../formats/wal.ts";
import type { EtcdFolders } from "../../model/probe.ts";
import { shellFile } from "../../scripts/load.ts";
import { copyData } from "./data-folders.ts";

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
      ${shellFile("apply-log.sh", { WORK: work, NAME: name })}`,
    { slow: true },
  );
}
