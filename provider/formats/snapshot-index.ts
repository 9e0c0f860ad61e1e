// Finds the keys of an etcd snapshot while it streams by, and keeps none of their values.
import assert from "node:assert";
import { MEBIBYTE } from "../limits.ts";
import { BUCKET_HEADER, type Entry, META, newestMeta, numberAt, PAGE, readPage } from "./bbolt.ts";
import { decoding } from "./damaged-data.ts";
import { readMessage } from "./protobuf.ts";
import { COMPACTION_KEYS, decodeRevision, REVISION_BYTES } from "./revision.ts";
import { BYTES } from "./text.ts";

/** Where a value lies in the snapshot. */
interface Extent {
  readonly offset: number;
  readonly length: number;
}

export interface StoredValue extends Extent {
  readonly key: string;
}

export interface SnapshotKeys {
  readonly revision: number;
  /** The keys that exist at that revision. There may be millions, so they are made anew at each call. */
  readonly keys: () => Iterable<StoredValue>;
}

/** A page outside the bucket of revisions, or one of its branches. */
interface Page {
  readonly children: readonly number[];
  /** The few entries that lead to that bucket or tell of a compaction. */
  readonly named: ReadonlyMap<string, Buffer>;
}

/** The fields of a change in `Changes`. The length is -1 for a deletion, and a key's first version is the one that creates it. */
const CHANGE = { revision: 0, offset: 8, length: 16, keyLength: 20, isFirst: 24, key: 25 };

/** Changes to keys, one behind the other. As objects they would take five times the memory. */
class Changes {
  end = 0;
  /** It grows where it is, and leaves no copies behind. */
  readonly #memory = new ArrayBuffer(0, { maxByteLength: 2048 * MEBIBYTE });
  #bytes = Buffer.alloc(0);

  add(revision: number, key: Buffer, { offset, length }: Extent, isFirst: boolean): void {
    const [at, end] = [this.end, this.end + CHANGE.key + key.length];
    if (end > this.#bytes.length) {
      this.#memory.resize(end + MEBIBYTE);
      this.#bytes = Buffer.from(this.#memory, 0, this.#memory.byteLength);
    }
    this.#bytes.writeDoubleLE(revision, at + CHANGE.revision);
    this.#bytes.writeDoubleLE(offset, at + CHANGE.offset);
    this.#bytes.writeInt32LE(length, at + CHANGE.length);
    this.#bytes.writeUInt32LE(key.length, at + CHANGE.keyLength);
    this.#bytes[at + CHANGE.isFirst] = Number(isFirst);
    key.copy(this.#bytes, at + CHANGE.key);
    this.end = end;
  }

  #after(at: number): number {
    return at + CHANGE.key + this.#bytes.readUInt32LE(at + CHANGE.keyLength);
  }

  *between(start: number, end: number): Generator<number> {
    for (let at = start; at < end; at = this.#after(at)) yield at;
  }

  read(at: number): StoredValue & { revision: number; isFirst: boolean } {
    return {
      isFirst: this.#bytes[at + CHANGE.isFirst] === 1,
      revision: this.#bytes.readDoubleLE(at + CHANGE.revision),
      offset: this.#bytes.readDoubleLE(at + CHANGE.offset),
      length: this.#bytes.readInt32LE(at + CHANGE.length),
      key: this.#bytes.toString(BYTES, at + CHANGE.key, this.#after(at)),
    };
  }
}

const NAMES = ["key", "meta", ...COMPACTION_KEYS];
/** The first has to hold the two meta pages, of up to 64 KiB each. */
const BATCH = MEBIBYTE / 8;
const DEEPEST = 20;
const [KEY_FIELD, VERSION_FIELD, VALUE_FIELD] = [1, 4, 5];
/** A page holds a few values, and etcd takes none of more than 10 MiB. */
const LARGEST_PAGE = 64 * MEBIBYTE;

const namedAmong = (entries: readonly Entry[]): Map<string, Buffer> =>
  new Map(entries.filter(({ key }) => NAMES.includes(key)).map(({ key, value }) => [key, Buffer.from(value)]));

/**
 * Which pages are in use is known only at the end, so every page is read as if it were. One that is free may still
 * claim the pages behind it, so none is skipped.
 */
export class SnapshotIndex {
  readonly #pages = new Map<number, Page>();
  readonly #changes = new Changes();
  /** By page, where its changes start. */
  readonly #starts: number[] = [];
  #pending: Buffer[] = [];
  #pendingBytes = 0;
  #awaited = BATCH;
  #next = 0;
  #head?: Buffer;

  add(chunk: Buffer): void {
    this.#pending.push(chunk);
    if ((this.#pendingBytes += chunk.length) >= this.#awaited) this.#readPending(false);
  }

  #readPending(isLast: boolean): void {
    let rest = Buffer.concat(this.#pending);
    const pageSize = (this.#head ??= rest).readUInt32LE(META.pageSize);
    this.#awaited = BATCH;
    // A file that is no database fails at the end, where its trailer has been checked.
    if (pageSize < 512 || pageSize > BATCH / 2) rest = Buffer.alloc(0);
    for (; rest.length > 0 && rest.length >= pageSize; rest = rest.subarray(pageSize), this.#next++) {
      const length = pageSize * (1 + rest.readUInt32LE(PAGE.overflow));
      this.#starts[this.#next] = this.#changes.end;
      if (numberAt(rest, 0) !== this.#next || length > LARGEST_PAGE) continue;
      if (length <= rest.length) this.#note(rest.subarray(0, length), this.#next * pageSize);
      else if (!isLast) {
        this.#awaited = length;
        break;
      }
    }
    [this.#pending, this.#pendingBytes] = [[rest], rest.length];
  }

  #note(bytes: Buffer, offset: number): void {
    const { end } = this.#changes;
    try {
      const { children, entries } = readPage(bytes, offset);
      const last = entries.at(-1)?.key;
      if (last?.[8] === "_" && last.startsWith("\0")) for (const entry of entries) this.#noteChange(entry);
      else this.#pages.set(this.#next, { children, named: namedAmong(entries) });
    } catch {
      // It is free or of another kind, unless the tree leads to it.
      this.#changes.end = end;
    }
  }

  #noteChange({ key: revision, value: record, offset }: Entry): void {
    const fields = readMessage(record);
    const value = fields.bytes(VALUE_FIELD);
    const length = revision.length > REVISION_BYTES ? -1 : value.length;
    const extent = { length, offset: length > 0 ? offset + value.byteOffset - record.byteOffset : 0 };
    this.#changes.add(
      decodeRevision(Buffer.from(revision, BYTES)),
      fields.bytes(KEY_FIELD),
      extent,
      fields.number(VERSION_FIELD) === 1n,
    );
  }

  /** The ids of a tree's pages, its leaves in their order. */
  *#below(id: number, depth = 0): Generator<number> {
    // A damaged tree may lead back into itself.
    assert(depth < DEEPEST);
    yield id;
    for (const child of this.#pages.get(id)?.children ?? []) yield* this.#below(child, depth + 1);
  }

  #namedBelow(id: number): Map<string, Buffer> {
    return new Map([...this.#below(id)].flatMap((one) => [...(this.#pages.get(one)?.named ?? assert.fail())]));
  }

  /** The changes that etcd still holds, oldest first. */
  #history(root: number): number[] {
    const history: number[] = [];
    for (const id of this.#below(root)) {
      const [start = 0, end = this.#changes.end] = this.#starts.slice(id, id + 2);
      assert(id < this.#starts.length && (start < end || this.#pages.has(id)));
      history.push(...this.#changes.between(start, end));
    }
    return history;
  }

  /** Throws `DamagedData` if a page that is in use could not be read. */
  finish(): SnapshotKeys {
    return decoding("its database", "a page that is in use", () => {
      this.#readPending(true);
      assert(this.#head);
      const buckets = this.#namedBelow(numberAt(newestMeta(this.#head), META.root));
      const [meta, revisions] = [buckets.get("meta"), buckets.get("key")];
      assert(meta && revisions);
      // A small bucket lies within the list of buckets.
      const settings = numberAt(meta, 0)
        ? this.#namedBelow(numberAt(meta, 0))
        : namedAmong(readPage(meta.subarray(BUCKET_HEADER), 0).entries);
      const changes = this.#changes;
      const newestFirst = this.#history(numberAt(revisions, 0)).reverse();
      const revision = Math.max(
        1,
        ...COMPACTION_KEYS.flatMap((key) => settings.get(key) ?? []).map(decodeRevision),
        ...newestFirst.slice(0, 1).map((at) => changes.read(at).revision),
      );
      const seen = new Set<string>();
      const current = newestFirst.filter((at) => {
        const { key, length, isFirst } = changes.read(at);
        const isNewest = !seen.has(key);
        // Before a key's first version there is only its deletion, or nothing.
        if (!isFirst) seen.add(key);
        return isNewest && length >= 0;
      });
      seen.clear();
      function* keys(): Generator<StoredValue> {
        for (const at of current) yield changes.read(at);
      }
      return { revision, keys };
    });
  }
}

/** Copies values out of a snapshot that streams by for a second time. */
export async function readValues(
  chunks: AsyncIterable<Buffer>,
  wanted: readonly StoredValue[],
): Promise<Map<string, Buffer>> {
  const values = wanted
    .map(({ key, offset, length }) => ({ key, offset, bytes: Buffer.alloc(length) }))
    .sort((left, right) => left.offset - right.offset);
  let [first, start] = [0, 0];
  for await (const chunk of chunks) {
    const end = start + chunk.length;
    for (let at = first, value = values[at]; value && value.offset < end; value = values[++at]) {
      chunk.copy(value.bytes, Math.max(0, start - value.offset), Math.max(0, value.offset - start));
      if (value.offset + value.bytes.length <= end) first = at + 1;
    }
    start = end;
  }
  return new Map(values.map(({ key, bytes }) => [key, bytes]));
}
