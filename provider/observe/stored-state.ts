import { dirname } from "node:path";
import type { Connection } from "../clients/ssh.ts";
import type { BoltFile } from "../formats/bbolt.ts";
import { DamagedData, decoding } from "../formats/damaged-data.ts";
import { readStoredState, type StoredState } from "../formats/etcd-data.ts";
import { replayMembership } from "../formats/logged-members.ts";
import { sh } from "../formats/shell.ts";
import type { EtcdData, EtcdFolders } from "../model/probe.ts";
import { RepairError } from "../problem.ts";
import { shellFile } from "../scripts/load.ts";
import { storedLog } from "./stored-log.ts";

/** The database stays on its host, and only a few pages travel. */
export function databaseOn(connection: Connection, path: string): BoltFile {
  return {
    path,
    async head() {
      const [length, ...pages] = (await connection.run(shellFile("database-head.sh", { DATABASE: path }))).split("\n");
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

export type DataFolders = Pick<EtcdData, "directory" | "walDirectory"> & Pick<EtcdFolders, "member">;

export function databaseOf({ directory, member = `${directory}/member` }: DataFolders): string {
  return `${member}/snap/db`;
}

function logFolderOf({ directory, walDirectory, member = `${directory}/member` }: DataFolders): string {
  return walDirectory ?? `${member}/wal`;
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
