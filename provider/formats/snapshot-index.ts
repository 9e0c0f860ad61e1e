// Finds the keys of an etcd snapshot while it streams by, and keeps none of their values.
import assert from "node:assert";
import { MEBIBYTE } from "../limits.ts";
import { BUCKET_HEADER, type Entry, META, newestMeta, numberAt, PAGE, readPage } from "./bbolt.ts";
import { decoding } from "./damaged-data.ts";
import { readMessage } from "./protobuf.ts";
import { COMPACTION_KEYS, decodeRevision, REVISION_BYTES } from "./revision.ts";
import { BYTES } from "./text.ts";

/** Where a value lies in the snapshot. */
export interface Extent {
  readonly offset: number;
  readonly length: number;
}

export interface SnapshotKeys {
  readonly revision: number;
  /** The keys that exist at that revision. */
  readonly keys: ReadonlyMap<string, Extent>;
}

/** A change to a key. One that deletes it has the length -1. */
interface Change extends Extent {
  readonly key: string;
}

interface Page {
  readonly children?: readonly number[];
  /** In the bucket of revisions. */
  readonly changes?: readonly Change[];
  readonly lastRevision?: number;
  /** Elsewhere, the few entries that lead to that bucket or tell of a compaction. */
  readonly named?: ReadonlyMap<string, Buffer>;
}

const NAMES = ["key", "meta", ...COMPACTION_KEYS];
const [KEY_FIELD, VALUE_FIELD] = [1, 5];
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
  /** One copy of each key, however often it was written. */
  readonly #keys = new Map<string, string>();
  #pending: Buffer[] = [];
  #pendingBytes = 0;
  #awaited = MEBIBYTE;
  #next = 0;
  #head?: Buffer;

  add(chunk: Buffer): void {
    this.#pending.push(chunk);
    if ((this.#pendingBytes += chunk.length) >= this.#awaited) this.#readPending(false);
  }

  #readPending(isLast: boolean): void {
    let rest = Buffer.concat(this.#pending);
    const pageSize = (this.#head ??= rest).readUInt32LE(META.pageSize);
    this.#awaited = MEBIBYTE;
    // A file that is no database fails at the end, where its trailer has been checked.
    if (pageSize < 512 || pageSize > MEBIBYTE / 2) rest = Buffer.alloc(0);
    for (; rest.length > 0 && rest.length >= pageSize; rest = rest.subarray(pageSize), this.#next++) {
      const length = pageSize * (1 + rest.readUInt32LE(PAGE.overflow));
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
    try {
      const { children, entries } = readPage(bytes, offset);
      const last = entries.at(-1)?.key;
      const hasRevisions = last?.[8] === "_" && last.startsWith("\0");
      const page = hasRevisions
        ? {
            changes: entries.map((entry) => this.#change(entry)),
            lastRevision: decodeRevision(Buffer.from(last, BYTES)),
          }
        : { children, named: namedAmong(entries) };
      this.#pages.set(this.#next, page);
    } catch {
      // It is free or of another kind, unless the tree leads to it.
    }
  }

  #change({ key: revision, value: record, offset }: Entry): Change {
    const fields = readMessage(record);
    const [name, value] = [fields.bytes(KEY_FIELD).toString(BYTES), fields.bytes(VALUE_FIELD)];
    const key = this.#keys.get(name) ?? name;
    this.#keys.set(key, key);
    const length = revision.length > REVISION_BYTES ? -1 : value.length;
    return { key, length, offset: length > 0 ? offset + value.byteOffset - record.byteOffset : 0 };
  }

  *#below(id: number): Generator<Page> {
    const page = this.#pages.get(id);
    assert(page);
    // A page that is reached twice is then missing.
    this.#pages.delete(id);
    yield page;
    for (const child of page.children ?? []) yield* this.#below(child);
  }

  #namedBelow(id: number): Map<string, Buffer> {
    return new Map([...this.#below(id)].flatMap(({ named = [] }) => [...named]));
  }

  /** Throws `DamagedData` if a page that is in use could not be read. It can be called once. */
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
      let revision = Math.max(1, ...COMPACTION_KEYS.flatMap((key) => settings.get(key) ?? []).map(decodeRevision));
      const keys = new Map<string, Extent>();
      for (const { changes = [], lastRevision = 0 } of this.#below(numberAt(revisions, 0))) {
        revision = Math.max(revision, lastRevision);
        for (const change of changes) {
          if (change.length < 0) keys.delete(change.key);
          else keys.set(change.key, change);
        }
      }
      return { revision, keys };
    });
  }
}

/** Copies values out of a snapshot that streams by for a second time. */
export async function readValues(
  chunks: AsyncIterable<Buffer>,
  wanted: ReadonlyMap<string, Extent>,
): Promise<Map<string, Buffer>> {
  const values = [...wanted]
    .map(([key, { offset, length }]) => ({ key, offset, bytes: Buffer.alloc(length) }))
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
