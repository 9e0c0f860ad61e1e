// bbolt, the file format of etcd's database: two meta pages, of which the newer leads to a tree of buckets.
import assert from "node:assert";
import { isDeepStrictEqual } from "node:util";
import { RepairError } from "../problem.ts";
import { DamagedData, decoding } from "./damaged-data.ts";

export interface BoltFile {
  readonly path: string;
  /** The file's length, its two meta pages, and the pages that list the top-level buckets, all as of one commit. */
  readonly head: () => Promise<{ length: number; pages: Buffer }>;
  readonly read: (offset: number, length: number) => Promise<Buffer>;
}

/** Reads much of a file with few commands. */
export interface BoltScanner {
  /** The first 16 bytes of each of the first `count` pages. */
  readonly headers: (pageSize: number, count: number) => Promise<Buffer[]>;
  /** Each run of pages, by its first id and its length in pages. */
  readonly runs: (pageSize: number, runs: readonly (readonly [id: number, length: number])[]) => Promise<Buffer[]>;
}

export type Bucket = Map<string, Buffer>;

export interface Patch {
  readonly offset: number;
  readonly bytes: Buffer;
}

export interface Entry {
  readonly key: string;
  readonly value: Buffer;
  /** Of the value, in the file. */
  readonly offset: number;
}

const MAGIC = 0xed0cdaed;
export const META = { magic: 16, pageSize: 24, root: 32, pages: 56, commit: 64, checksum: 72, end: 80 };
export const PAGE = { flags: 8, count: 10, overflow: 12, elements: 16 };
const ELEMENT = 16;
export const BUCKET_HEADER = 16;
const [BRANCH, LEAF] = [0x01, 0x02];
const READINGS = 10;

/** FNV-1a. */
function checksumOf(meta: Buffer): bigint {
  let hash = 0xcbf29ce484222325n;
  for (const byte of meta.subarray(META.magic, META.checksum))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash;
}

export function numberAt(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigUInt64LE(offset));
}

/** Of the two at the start of `head`, the one of the last commit. */
export function newestMeta(head: Buffer): Buffer {
  const metas = [0, head.readUInt32LE(META.pageSize)].map((at) => head.subarray(at, at + META.end));
  assert(metas.every((meta) => meta.readBigUInt64LE(META.checksum) === checksumOf(meta)));
  return metas.reduce((a, b) => (numberAt(b, META.commit) > numberAt(a, META.commit) ? b : a));
}

export function readPage(page: Buffer, offset: number): { children: number[]; entries: Entry[] } {
  const elements = Array.from({ length: page.readUInt16LE(PAGE.count) }, (_, at) => PAGE.elements + at * ELEMENT);
  const flags = page.readUInt16LE(PAGE.flags);
  if (flags === BRANCH && elements.length > 0)
    return { children: elements.map((at) => numberAt(page, at + 8)), entries: [] };
  assert(flags === LEAF);
  let free = PAGE.elements + elements.length * ELEMENT;
  const entries = elements.map((at) => {
    const key = at + page.readUInt32LE(at + 4);
    const value = key + page.readUInt32LE(at + 8);
    assert(key === free);
    free = value + page.readUInt32LE(at + 12);
    assert(free <= page.length);
    return { key: page.toString("latin1", key, value), value: page.subarray(value, free), offset: offset + value };
  });
  assert(entries.every(({ key }, at) => key > (entries[at - 1]?.key ?? "")));
  return { children: [], entries };
}

function writeLeaf(id: number, pageSize: number, bucket: Bucket): Buffer {
  const page = Buffer.alloc(pageSize);
  page.writeBigUInt64LE(BigInt(id));
  page.writeUInt16LE(LEAF, PAGE.flags);
  page.writeUInt16LE(bucket.size, PAGE.count);
  let free = PAGE.elements + bucket.size * ELEMENT;
  for (const [index, [key, value]] of [...bucket].sort(([a], [b]) => (a < b ? -1 : 1)).entries()) {
    const at = PAGE.elements + index * ELEMENT;
    page.writeUInt32LE(free - at, at + 4);
    page.writeUInt32LE(key.length, at + 8);
    page.writeUInt32LE(value.length, at + 12);
    page.set(Buffer.concat([Buffer.from(key, "latin1"), value]), free);
    free += key.length + value.length;
  }
  return page;
}

/** The database as of one commit. */
class Commit {
  readonly meta: Buffer;
  readonly pageSize: number;
  /** How many pages are in use; the file may be longer. */
  readonly pages: number;
  /** Whether a page was read after the head, by which time etcd may have reused it. */
  readLate = false;
  readonly #file: BoltFile;
  readonly #head: Buffer[] = [];

  private constructor(file: BoltFile, length: number, head: Buffer) {
    if (length === 0) throw new DamagedData(file.path, "is empty");
    if (head.length < META.end || head.readUInt32LE(META.magic) !== MAGIC)
      throw new DamagedData(file.path, "is not an etcd database");
    this.#file = file;
    this.pageSize = head.readUInt32LE(META.pageSize);
    if (length < 2 * this.pageSize) throw new DamagedData(file.path, "is cut short");
    this.meta = decoding(file.path, "its first two pages", () => newestMeta(head));
    this.pages = numberAt(this.meta, META.pages);
    if (length < this.pages * this.pageSize) throw new DamagedData(file.path, "is cut short");
    for (let at = 2 * this.pageSize; at + this.pageSize <= head.length; at += this.pageSize)
      this.#head.push(head.subarray(at, at + this.pageSize));
  }

  static async of(file: BoltFile): Promise<Commit> {
    const { length, pages } = await file.head();
    return new Commit(file, length, pages);
  }

  async #read(id: number, count: number): Promise<Buffer> {
    if (id < 2 || id + count > this.pages) throw new DamagedData(this.#file.path, "names a page that it does not have");
    const known = count === 1 && this.#head.find((page) => numberAt(page, 0) === id);
    if (known) return known;
    this.readLate = true;
    const page = await this.#file.read(id * this.pageSize, count * this.pageSize);
    if (numberAt(page, 0) !== id) throw new DamagedData(this.#file.path, `is damaged in page ${id}`);
    return page;
  }

  async #walk(id: number, onlyLast: boolean, visited = new Set<number>()): Promise<Entry[]> {
    if (visited.has(id)) throw new DamagedData(this.#file.path, `is damaged: page ${id} is reached twice`);
    visited.add(id);
    const first = await this.#read(id, 1);
    const overflow = first.readUInt32LE(PAGE.overflow);
    const page = overflow === 0 ? first : await this.#read(id, overflow + 1);
    const { children, entries } = decoding(this.#file.path, `page ${id}`, () => readPage(page, id * this.pageSize));
    const below = children.slice(onlyLast ? -1 : 0).map((child) => this.#walk(child, onlyLast, visited));
    return [entries, ...(await Promise.all(below))].flat();
  }

  /** Follows every bucket down to its leaves. As etcd does, it expects each page to know its own number. */
  async checkTree({ headers, runs }: BoltScanner): Promise<void> {
    const { path } = this.#file;
    const [buckets, heads] = await Promise.all([
      this.#walk(numberAt(this.meta, META.root), false),
      headers(this.pageSize, this.pages),
    ]);
    const seen = new Set<number>();
    const branchAt = (id: number): [id: number, length: number][] => {
      const head = heads[id];
      const flags = head && numberAt(head, 0) === id && !seen.has(id) ? head.readUInt16LE(PAGE.flags) : 0;
      const length = 1 + (head?.readUInt32LE(PAGE.overflow) ?? 0);
      if ((flags !== BRANCH && flags !== LEAF) || id + length > this.pages)
        throw new DamagedData(path, `is damaged in page ${id}`);
      seen.add(id);
      return flags === BRANCH ? [[id, length]] : [];
    };
    const roots = decoding(path, "its list of buckets", () =>
      buckets.map(({ value }) => numberAt(value, 0)).filter(Boolean),
    );
    for (let level = roots.flatMap(branchAt); level.length > 0;) {
      const pages = await runs(this.pageSize, level);
      level = decoding(path, "a page of its index", () => pages.flatMap((page) => readPage(page, 0).children)).flatMap(
        branchAt,
      );
    }
  }

  /** A small bucket has no `page` of its own: it lies within the list of buckets, where `offset` is that of its header. */
  async bucket(name: string, onlyLast = false): Promise<{ offset?: number; page?: number; content: Bucket }> {
    const header = (await this.#walk(numberAt(this.meta, META.root), false)).find(({ key }) => key === name);
    if (!header) return { content: new Map() };
    const { page, inline } = decoding(this.#file.path, `its bucket ${name}`, () => {
      const page = numberAt(header.value, 0) || undefined;
      return { page, inline: page ? [] : readPage(header.value.subarray(BUCKET_HEADER), 0).entries };
    });
    const entries = page ? await this.#walk(page, onlyLast) : inline;
    return { offset: header.offset, page, content: new Map(entries.map(({ key, value }) => [key, value])) };
  }
}

/**
 * Opens a database, which etcd may be writing to, to read its small top-level buckets.
 * With `onlyLast`, a bucket of any size is read, but only its last page.
 */
export async function openBolt(file: BoltFile): Promise<(name: string, onlyLast?: boolean) => Promise<Bucket>> {
  const opened = await Commit.of(file);
  return async (name, onlyLast) => {
    let [commit, last]: [Commit, Bucket?] = [opened];
    for (let reading = 0; reading < READINGS; reading++) {
      const pending = commit.bucket(name, onlyLast);
      const content = await pending.then(
        (bucket) => bucket.content,
        (error: unknown) => (error instanceof DamagedData ? undefined : Promise.reject(error as Error)),
      );
      // A bucket that changes moves to another page, and its old one is soon reused.
      // So two readings have to agree, unless nothing was committed meanwhile.
      const isSure: boolean = !commit.readLate || (content !== undefined && isDeepStrictEqual(content, last));
      const next: Commit = isSure ? commit : await Commit.of(file);
      if (next.meta.equals(commit.meta)) return (await pending).content;
      [commit, last] = [next, content];
    }
    throw new RepairError(`${file.path} changes too fast to be read.`);
  };
}

/** Rejects with `DamagedData` if a page that is in use is not what it should be. A file that etcd writes to meanwhile passes. */
export async function checkBolt(file: BoltFile, scanner: BoltScanner): Promise<void> {
  const commit = await Commit.of(file);
  await commit.checkTree(scanner).catch(async (error: unknown) => {
    if (!(error instanceof DamagedData) || (await Commit.of(file)).meta.equals(commit.meta)) throw error;
  });
}

/**
 * What sets `values` in a bucket of less than a page, in a database that nothing has open, and the `length` that the
 * database then needs. The bucket gets a page of its own, so that it may grow and no other page has to move.
 */
export async function putInBucket(
  file: BoltFile,
  name: string,
  values: Bucket,
): Promise<{ patches: Patch[]; length: number }> {
  const commit = await Commit.of(file);
  const { offset, page = commit.pages, content } = await commit.bucket(name);
  if (offset === undefined) throw new DamagedData(file.path, `has no bucket ${name}`);
  const leaf = writeLeaf(page, commit.pageSize, new Map([...content, ...values]));
  const pages = Math.max(commit.pages, page + 1);
  const meta = Buffer.from(commit.meta);
  meta.writeBigUInt64LE(BigInt(pages), META.pages);
  meta.writeBigUInt64LE(checksumOf(meta), META.checksum);
  return {
    length: pages * commit.pageSize,
    patches: [
      { offset: page * commit.pageSize, bytes: leaf },
      { offset, bytes: leaf.subarray(0, 8) },
      { offset: numberAt(meta, 0) * commit.pageSize, bytes: meta },
    ],
  };
}
