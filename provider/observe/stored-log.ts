// A member's log is some files of 64 MB. The host picks out the few records that matter, and only those travel.
import { basename } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Connection } from "../clients/ssh.ts";
import { DamagedData, decoding } from "../formats/damaged-data.ts";
import { type RaftSnapshot, readRaftSnapshot } from "../formats/logged-members.ts";
import type { Script } from "../formats/shell.ts";
import { firstIndexOf, type LogRecord, type RaftLog, readRecords, RECORD, replayLog } from "../formats/wal.ts";
import { RepairError } from "../problem.ts";
import { shellFile } from "../scripts/load.ts";

/**
 * Goes from frame to frame in the output of `od`, and prints the offset and length of each part to send.
 * A record's checksum continues that of the one before, so each part begins a frame early. The parts are:
 * all but plain entries and states; requests about members; entries that replace others, and the last ones replaced;
 * the first and last entry and the last state; and the whole last 64 KiB, with the start of whatever ended the walk.
 */
const PICK_RECORDS = String.raw`
  function byte(at) { return value[substr(head[int(at / 8)], 15 - at % 8 * 2, 2)] }
  function varint(   sum, weight, part) {
    weight = 1
    do { part = byte(cursor++); sum += part % 128 * weight; weight *= 128 } while (part >= 128)
    return sum
  }
  function keep(part) { if (part) print part }
  function frame(   size, type, tag, field, part) {
    size = byte(0) + 256 * (byte(1) + 256 * (byte(2) + 256 * byte(3)))
    type = byte(9)
    if (size == 0 || size % 8 != (8 - byte(7) % 128) % 8 || head[0] !~ /^[08].000000/ || byte(8) != 8) return 0
    size = 8 + size + byte(7) % 8
    if (offset + size > total) return 0
    part = sprintf("%.0f %.0f", before, offset + size - before)
    if (type == 3) lastState = part
    else if (type != 2) keep(part)
    else {
      cursor = 11; varint(); cursor++; varint()
      while (cursor < size && (tag = byte(cursor)) % 8 == 0 && tag) { cursor++; field[tag / 8] = varint() }
      if (!lastEntry || field[3] <= lastIndex) { keep(lastEntry); keep(part) }
      else if (field[1]) keep(part)
      else if (tag == 34) {
        cursor++; varint()
        if (byte(cursor++) == 8) { varint(); if (byte(cursor + 7) == 47 && byte(cursor + 8) == 48) keep(part) }
      }
      lastEntry = part; lastIndex = field[3]
    }
    if (offset - newer >= 65536) { tail = newer; newer = offset }
    before = offset; offset += size
    return 1
  }
  BEGIN { for (n = 0; n < 256; n++) value[sprintf("%02x", n)] = n; word = got = 0 }
  $1 == "failed" { failed = 1; exit }
  {
    words[NR % 2] = $0
    while (word < NR * 128) {
      if (word < NR * 128 - 128) { split(words[1 - NR % 2], earlier); head[got++] = earlier[word++ % 128 + 1] }
      else head[got++] = $(word++ % 128 + 1)
      if (got < 9) continue
      if (!frame()) exit
      word = offset / 8; got = 0
    }
  }
  END {
    if (failed) exit 1
    keep(lastEntry); keep(lastState)
    printf "%.0f %.0f\n", tail, (offset + 2048 < total ? offset + 2048 : total) - tail
  }`;

/** Without `from`, it starts at the newest *.snap file but the `skipped` newest. */
function logScript({ snap, wal }: LogFolders, from: number | undefined, skipped: number): Script {
  return shellFile("wal.sh", {
    SNAP: snap,
    WAL: wal,
    PICK_RECORDS,
    FROM: from?.toString(16).padStart(16, "0") ?? "",
    SKIPPED: skipped,
  });
}

export interface LogFolders {
  readonly snap: string;
  readonly wal: string;
}

interface HostPart {
  readonly offset: number;
  readonly bytes: Buffer;
}

function unpack(path: string, length: string | undefined, packed = ""): Buffer {
  const bytes = packed ? gunzipSync(Buffer.from(packed, "base64")) : undefined;
  if (bytes?.length !== Number(length)) throw new RepairError(`${path} could not be read.`);
  return bytes;
}

/** Parts overlap. A torn record ends the log, as it does for etcd. */
function recordsOf(path: string, parts: readonly HostPart[]): LogRecord[] {
  const found: LogRecord[] = [];
  let reached = 0;
  for (const { offset, bytes } of parts) {
    const { records, end, isDamaged } = readRecords(bytes, offset);
    if (isDamaged) throw new DamagedData(path, `is damaged at byte ${end}`);
    found.push(...records.filter((record) => record.offset >= reached && (record.offset > offset || offset === 0)));
    reached = Math.max(reached, end);
    if (end < offset + bytes.length) break;
  }
  if (parts.every(({ bytes }) => bytes.length === 0)) throw new DamagedData(path, "is empty");
  if (found[1]?.type !== RECORD.metadata) throw new DamagedData(path, "is damaged at its start");
  return found;
}

export interface StoredLog extends RaftLog {
  readonly newestFile: string;
  /** What the log goes on from, if it was read from a *.snap file on. */
  readonly snapshot?: RaftSnapshot;
}

/**
 * The log's changes of membership, from the file that holds the index `from`, or else from the newest sound *.snap
 * file, as etcd would. Every frame on the way is checked for its shape, and those that travel for their checksum.
 */
export async function storedLog(
  connection: Connection,
  folders: LogFolders,
  from?: number,
  { damaged = [], isRetry = false }: { damaged?: readonly DamagedData[]; isRetry?: boolean } = {},
): Promise<StoredLog> {
  const output = await connection.run(logScript(folders, from, damaged.length), { slow: true });
  const lines = Map.groupBy(
    output.split("\n").map((line) => line.split(" ")),
    ([keyword]) => keyword,
  );
  let snapshot: RaftSnapshot | undefined;
  for (const [, name, length, packed] of lines.get("snapshot") ?? []) {
    const path = `${folders.snap}/${name}`;
    const file = unpack(path, length, packed);
    try {
      snapshot = readRaftSnapshot(file);
    } catch {
      return storedLog(connection, folders, from, { damaged: [...damaged, new DamagedData(path, "is damaged")] });
    }
  }
  const files = Map.groupBy(lines.get("part") ?? [], ([, name]) => `${folders.wal}/${name}`);
  let [records, newestFile]: [LogRecord[], string] = [[], ""];
  for (const [path, parts] of files) {
    const own = recordsOf(
      path,
      parts.map(([, , length, offset, packed]) => ({ offset: Number(offset), bytes: unpack(path, length, packed) })),
    );
    if (newestFile && own[0]?.checksum !== records.at(-1)?.checksum)
      throw new DamagedData(newestFile, "is cut short, or the file after it is missing");
    [records, newestFile] = [[...records, ...own], path];
  }
  const [oldestFile] = files.keys();
  if (!oldestFile) throw new DamagedData(folders.wal, "has no write-ahead log");
  const log = decoding(newestFile, "one of its records", () => replayLog(records));
  if (from !== undefined) return { ...log, newestFile };
  const start = snapshot?.index ?? 0n;
  if (log.snapshotIndex <= start && firstIndexOf(oldestFile) <= start + 1n) return { ...log, newestFile, snapshot };
  // A member that runs may have made a snapshot just now.
  if (!isRetry) return storedLog(connection, folders, from, { damaged, isRetry: true });
  if (log.snapshotIndex <= start) throw new DamagedData(folders.wal, `lacks the file before ${basename(oldestFile)}`);
  throw damaged[0] ?? new DamagedData(folders.snap, `lacks the *.snap file of index ${log.snapshotIndex}`);
}
