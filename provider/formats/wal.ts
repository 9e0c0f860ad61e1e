// etcd's write-ahead log: frames of a length and a protobuf record, whose checksums form a chain.
import crc32c from "crc-32/crc32c.js";

const LENGTH_BYTES = 8;
const PADDED = 0x80;
const RECORD = { entry: 2n, state: 3n, checksum: 4n, snapshot: 5n };
const PLAIN_ENTRY = 0n;

function readVarint(bytes: Buffer, start: number): { value: bigint; next: number } {
  let value = 0n;
  for (let at = start; ; at++) {
    const byte = bytes.readUInt8(at);
    value |= BigInt(byte & 0x7f) << BigInt(7 * (at - start));
    if (byte < 0x80) return { value, next: at + 1 };
  }
}

function varint(value: bigint): number[] {
  return value < 0x80n ? [Number(value)] : [Number(value & 0x7fn) | 0x80, ...varint(value >> 7n)];
}

/** Each message of the log is some numbers, in the order of their fields, and then at most one string of bytes. */
function readMessage(bytes: Buffer): { numbers: bigint[]; data: Buffer } {
  const numbers: bigint[] = [];
  for (let at = 0; at < bytes.length;) {
    const { value, next } = readVarint(bytes, at + 1);
    if (bytes.readUInt8(at) & 0x07) return { numbers, data: bytes.subarray(next) };
    numbers.push(value);
    at = next;
  }
  return { numbers, data: Buffer.alloc(0) };
}

function writeMessage(numbers: readonly bigint[], data?: Buffer): Buffer {
  const head = numbers.flatMap((value, at) => [(at + 1) << 3, ...varint(value)]);
  if (!data) return Buffer.from(head);
  return Buffer.from([...head, ((numbers.length + 1) << 3) | 2, ...varint(BigInt(data.length)), ...data]);
}

function chain(checksum: bigint, data: Buffer): bigint {
  return BigInt(crc32c.buf(data, Number(checksum)) >>> 0);
}

function writeFrame(record: Buffer): Buffer {
  const padding = -record.length & 0x07;
  const frame = Buffer.concat([Buffer.alloc(LENGTH_BYTES), record, Buffer.alloc(padding)]);
  frame.writeUInt32LE(record.length);
  if (padding) frame.writeUInt8(PADDED | padding, LENGTH_BYTES - 1);
  return frame;
}

interface LogRecord {
  readonly type: bigint;
  readonly checksum: bigint;
  readonly data: Buffer;
}

/** Nothing, if the record does not continue the chain. */
function readRecord(bytes: Buffer, previous: bigint): LogRecord | undefined {
  try {
    const { numbers, data } = readMessage(bytes);
    const [type = 0n, checksum = 0n] = numbers;
    const isSound = type === RECORD.checksum || (type !== 0n && checksum === chain(previous, data));
    return isSound ? { type, checksum, data } : undefined;
  } catch {
    return undefined;
  }
}

/** A crash may have torn the last record. If anything follows a bad one, the log is damaged, and there is no result. */
function readRecords(log: Buffer): { records: LogRecord[]; end: number } | undefined {
  const records: LogRecord[] = [];
  let end = 0;
  while (end + LENGTH_BYTES <= log.length) {
    const start = end + LENGTH_BYTES;
    const length = log.readUInt32LE(end);
    const record = readRecord(log.subarray(start, start + length), records.at(-1)?.checksum ?? 0n);
    if (!record) return log.subarray(start + length).some(Boolean) ? undefined : { records, end };
    records.push(record);
    end = start + length + (log.readUInt8(start - 1) & 0x07);
  }
  return { records, end };
}

/** Who a data directory belongs to. Every write-ahead log opens with a checksum record and then these two ids. */
export function readWalIdentity(head: Buffer): { memberId: string; clusterId: string } | undefined {
  try {
    const padding = head.readUInt8(7) & 0x07;
    const record = 8 + head.readUInt32LE(0) + padding + 8;
    if (head.readUInt16BE(record) !== 0x0801) return undefined;
    const checksum = readVarint(head, record + 3);
    const member = readVarint(head, checksum.next + 3);
    const cluster = readVarint(head, member.next + 1);
    return { memberId: member.value.toString(16), clusterId: cluster.value.toString(16) };
  } catch {
    return undefined;
  }
}

/**
 * The frame that marks the entries of the newest log file as committed, and the offset at which it ends that file.
 * There is none if they are marked already, or if the file is damaged, which is for etcd to judge.
 */
export function commitMark(fileName: string, log: Buffer): { offset: number; frame: Buffer } | undefined {
  const read = readRecords(log);
  if (!read) return undefined;
  let [term, vote, commit] = [0n, 0n, 0n];
  let open: { type: bigint; term: bigint; index: bigint }[] = [];
  let checksum = 0n;
  for (const record of read.records) {
    checksum = record.checksum;
    if (record.type === RECORD.entry) {
      const [type = 0n, term = 0n, index = 0n] = readMessage(record.data).numbers;
      open = [...open.filter((entry) => entry.index < index), { type, term, index }];
    } else if (record.type === RECORD.state) {
      [term = 0n, vote = 0n, commit = 0n] = readMessage(record.data).numbers;
      open = open.filter(({ index }) => index > commit);
    } else if (record.type === RECORD.snapshot) {
      // A snapshot from a later leader voids what an earlier one left.
      const [, since = 0n] = readMessage(record.data).numbers;
      open = open.filter((entry) => entry.term >= since);
    }
  }
  // A change of membership that was never agreed could remove the survivor itself.
  const change = open.findIndex(({ type }) => type !== PLAIN_ENTRY);
  const newest = (change < 0 ? open : open.slice(0, change)).at(-1);
  // A file that was only just begun has no entry. Its name has the index that comes next.
  const isBegun = read.records.every(({ type }) => type !== RECORD.entry);
  const index = isBegun ? BigInt(`0x${fileName.slice(-20, -4)}`) - 1n : (newest?.index ?? commit);
  if (index <= commit) return undefined;
  const state = writeMessage([newest && newest.term > term ? newest.term : term, vote, index]);
  return { offset: read.end, frame: writeFrame(writeMessage([RECORD.state, chain(checksum, state)], state)) };
}
