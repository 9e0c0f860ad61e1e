// As much of protobuf as etcd's files use: numbers and strings of bytes, by field number.
import assert from "node:assert";

export interface Message {
  /** A field that is left out is zero, or empty. */
  readonly number: (field: number) => bigint;
  readonly bytes: (field: number) => Buffer;
}

const [NUMBER, BYTES] = [0, 2];

/** Throws unless all of `bytes` is a message. */
export function readMessage(bytes: Buffer): Message {
  const numbers = new Map<number, bigint>();
  const strings = new Map<number, Buffer>();
  let at = 0;
  function readVarint(): bigint {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = bytes.readUInt8(at++);
      assert(shift < 70n);
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }
  while (at < bytes.length) {
    const tag = Number(readVarint());
    const value = readVarint();
    if (tag % 8 === NUMBER) numbers.set(tag >> 3, value);
    else strings.set(tag >> 3, bytes.subarray(at, (at += Number(value))));
    assert(tag >= 8 && [NUMBER, BYTES].includes(tag % 8) && at <= bytes.length);
  }
  return { number: (field) => numbers.get(field) ?? 0n, bytes: (field) => strings.get(field) ?? Buffer.alloc(0) };
}

function varint(value: bigint): number[] {
  return value < 0x80n ? [Number(value)] : [Number(value & 0x7fn) | 0x80, ...varint(value >> 7n)];
}

/** Numbers the fields from 1. */
export function writeMessage(...fields: readonly (bigint | Buffer)[]): Buffer {
  return Buffer.from(
    fields.flatMap((value, at) =>
      typeof value === "bigint"
        ? [((at + 1) << 3) | NUMBER, ...varint(value)]
        : [((at + 1) << 3) | BYTES, ...varint(BigInt(value.length)), ...value],
    ),
  );
}
