import { dirname } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Connection } from "../clients/ssh.ts";
import { type BoltFile, type BoltScanner, checkBolt } from "../formats/bbolt.ts";
import { DamagedData, decoding } from "../formats/damaged-data.ts";
import { readStoredState, type StoredState } from "../formats/etcd-data.ts";
import { replayMembership } from "../formats/logged-members.ts";
import { type Script, sh } from "../formats/shell.ts";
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

const RUNS_AT_ONCE = 2000;

/** Every page's header travels, packed. In base64, three pages make a line, of which `cut` keeps those parts. */
function scannerOn(connection: Connection, path: string): BoltScanner {
  const packed = async (script: Script): Promise<Buffer> =>
    gunzipSync(
      Buffer.from(
        await connection.run(
          sh`{ ${script}
} | gzip -1 | base64`,
          { slow: true },
        ),
        "base64",
      ),
    );
  const unread = (): RepairError => new RepairError(`${path} could not be read.`);
  return {
    async headers(pageSize, count) {
      const starts = [0, 1, 2].map((page) => Math.floor((page * pageSize) / 3) * 4 + 1);
      const columns = starts.map((start) => `${start}-${start + 23}`).join();
      const text = await packed(
        sh`head -c ${count * pageSize} ${path} | base64 -w ${4 * pageSize} | cut -c ${columns}`,
      );
      const parts = text.toString().match(/.{24}/g) ?? [];
      if (parts.length < count) throw unread();
      return parts.map((part, id) => Buffer.from(part, "base64").subarray(((id % 3) * pageSize) % 3));
    },
    async runs(pageSize, runs) {
      const pages: Buffer[] = [];
      for (let first = 0; first < runs.length; first += RUNS_AT_ONCE) {
        const some = runs.slice(first, first + RUNS_AT_ONCE);
        const bytes = await packed(
          sh`${some.map(([id, length]) => sh`dd if=${path} bs=${pageSize} skip=${id} count=${length} status=none`)}`,
        );
        let offset = 0;
        pages.push(...some.map(([, length]) => bytes.subarray(offset, (offset += length * pageSize))));
        if (offset !== bytes.length) throw unread();
      }
      return pages;
    },
  };
}

/** For a database that no etcd has opened, and so could have found fault with. */
export function checkDatabase(connection: Connection, path: string): Promise<void> {
  return checkBolt(databaseOn(connection, path), scannerOn(connection, path));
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
