// etcd's write-ahead log: frames of a length and a protobuf record, whose checksums form a chain.
import crc32c from "crc-32/crc32c.js";
import { readMessage, writeMessage } from "./protobuf.ts";

const LENGTH_BYTES = 8;
const PADDED = 0x80;
const SECTOR = 512;
export const RECORD = { metadata: 1n, entry: 2n, state: 3n, checksum: 4n, snapshot: 5n };
export const ENTRY = { plain: 0n, confChange: 1n };

export function chain(checksum: bigint, data: Buffer): bigint {
  return BigInt(crc32c.buf(data, Number(checksum)) >>> 0);
}

function writeFrame(record: Buffer): Buffer {
  const padding = -record.length & 0x07;
  const frame = Buffer.concat([Buffer.alloc(LENGTH_BYTES), record, Buffer.alloc(padding)]);
  frame.writeUInt32LE(record.length);
  if (padding) frame.writeUInt8(PADDED | padding, LENGTH_BYTES - 1);
  return frame;
}

export interface LogRecord {
  /** Of its frame, in the file. */
  readonly offset: number;
  readonly type: bigint;
  readonly checksum: bigint;
  readonly data: Buffer;
}

export interface Entry {
  readonly type: bigint;
  readonly term: bigint;
  readonly index: bigint;
  readonly data: Buffer;
}

/** Nothing, if the record does not continue the chain. */
function readRecord(bytes: Buffer, previous?: bigint): Omit<LogRecord, "offset"> | undefined {
  try {
    const message = readMessage(bytes);
    const [type, checksum, data] = [message.number(1), message.number(2), message.bytes(3)];
    const continues = previous === undefined || checksum === chain(previous, data);
    return continues && Object.values(RECORD).includes(type) ? { type, checksum, data } : undefined;
  } catch {
    return undefined;
  }
}

/** etcd's own test for a write that a crash tore: a sector of it was never written. */
function isTorn(record: Buffer, offset: number): boolean {
  for (let at = -(offset % SECTOR); at < record.length; at += SECTOR)
    if (!record.subarray(Math.max(at, 0), at + SECTOR).some(Boolean)) return true;
  return false;
}

/**
 * Reads a log file, or the part of one that begins with the frame at `offset`, up to its `end`: the first frame that
 * is blank, torn, cut off or damaged. The first record starts the chain, and is not itself checked.
 */
export function readRecords(log: Buffer, offset = 0): { records: LogRecord[]; end: number; isDamaged: boolean } {
  const records: LogRecord[] = [];
  let end = 0;
  const ended = (isDamaged: boolean): ReturnType<typeof readRecords> => ({ records, end: offset + end, isDamaged });
  while (end + LENGTH_BYTES <= log.length && log.readBigUInt64LE(end) !== 0n) {
    const start = end + LENGTH_BYTES;
    const length = log.readUInt32LE(end);
    const padding = -length & 0x07;
    if (log.readUInt32BE(end + 4) !== (padding && PADDED | padding)) return ended(true);
    const next = start + length + padding;
    const record = readRecord(log.subarray(start, start + length), records.at(-1)?.checksum);
    if (next > log.length) break;
    if (!record) return ended(!isTorn(log.subarray(start, next), offset + start));
    records.push({ ...record, offset: offset + end });
    end = next;
  }
  return ended(false);
}

/** Who a data directory belongs to. Every write-ahead log opens with a checksum record and then these two ids. */
export function readWalIdentity(head: Buffer): { memberId: string; clusterId: string } | undefined {
  const [, metadata] = readRecords(head).records;
  if (metadata?.type !== RECORD.metadata) return undefined;
  const ids = readMessage(metadata.data);
  return { memberId: ids.number(1).toString(16), clusterId: ids.number(2).toString(16) };
}

export interface RaftLog {
  /** Without those that a later leader replaced. */
  readonly entries: readonly Entry[];
  readonly term: bigint;
  readonly vote: bigint;
  readonly commit: bigint;
  /** The index of the newest snapshot that is committed. */
  readonly snapshotIndex: bigint;
  /** The highest index that any entry or snapshot had. */
  readonly reach: bigint;
}

export function replayLog(records: readonly LogRecord[]): RaftLog {
  let [term, vote, commit, reach] = [0n, 0n, 0n, 0n];
  let entries: Entry[] = [];
  const snapshots: bigint[] = [];
  for (const { type, data } of records) {
    const { number, bytes } = readMessage(data);
    if (type === RECORD.entry) {
      const index = number(3);
      while ((entries.at(-1)?.index ?? -1n) >= index) entries.pop();
      entries.push({ type: number(1), term: number(2), index, data: bytes(4) });
      if (index > reach) reach = index;
    } else if (type === RECORD.state) {
      [term, vote, commit] = [number(1), number(2), number(3)];
    } else if (type === RECORD.snapshot) {
      // A snapshot from a later leader voids what an earlier one left.
      entries = entries.filter((entry) => entry.index <= commit || entry.term >= number(2));
      snapshots.push(number(1));
      if (number(1) > reach) reach = number(1);
    }
  }
  return { entries, term, vote, commit, reach, snapshotIndex: snapshots.findLast((index) => index <= commit) ?? 0n };
}

/** The index of the first entry in a log file, which is in its name. */
export function firstIndexOf(fileName: string): bigint {
  return BigInt(`0x${fileName.slice(-20, -4)}`);
}

/**
 * The frame that marks the entries of the newest log file as committed, and the offset at which it ends that file.
 * There is none if they are marked already, or if the file is damaged, which is for etcd to judge.
 */
export function commitMark(fileName: string, log: Buffer): { offset: number; frame: Buffer } | undefined {
  const { records, end, isDamaged } = readRecords(log);
  const last = records.at(-1);
  if (isDamaged || !last) return undefined;
  const { entries, term, vote, commit } = replayLog(records);
  const open = entries.filter(({ index }) => index > commit);
  // A change of membership that was never agreed could remove the survivor itself.
  const change = open.findIndex(({ type }) => type !== ENTRY.plain);
  const newest = (change < 0 ? open : open.slice(0, change)).at(-1);
  // A file that was only just begun has no entry.
  const isBegun = records.every(({ type }) => type !== RECORD.entry);
  const index = isBegun ? firstIndexOf(fileName) - 1n : (newest?.index ?? commit);
  if (index <= commit) return undefined;
  const state = writeMessage(newest && newest.term > term ? newest.term : term, vote, index);
  return { offset: end, frame: writeFrame(writeMessage(RECORD.state, chain(last.checksum, state), state)) };
}

/** A member's first and only log file, made over to another cluster. The id is stored nowhere else. Nothing, if the file is damaged. */
export function withClusterId(log: Buffer, clusterId: bigint): Buffer | undefined {
  const { records, isDamaged } = readRecords(log);
  if (isDamaged || records[1]?.type !== RECORD.metadata) return undefined;
  let checksum = 0n;
  const frames = records.map(({ type, data }) => {
    if (type === RECORD.checksum) return writeFrame(writeMessage(type, checksum));
    const own = type === RECORD.metadata ? writeMessage(readMessage(data).number(1), clusterId) : data;
    checksum = chain(checksum, own);
    return writeFrame(writeMessage(type, checksum, own));
  });
  return Buffer.concat(frames);
}
