import { isDeepStrictEqual } from "node:util";

export interface BoltFile {
  /** The page that lists the top-level buckets, as of the newest commit. */
  readonly rootPage: () => Promise<Buffer>;
  readonly read: (offset: number, length: number) => Promise<Buffer>;
}

type Bucket = Map<string, Buffer>;

const PAGE_HEADER = 16;
const ELEMENT = 16;
const BUCKET_HEADER = 16;
const BRANCH_PAGE = 0x01;

/** Opens a bbolt database, the file format of etcd, to read its small top-level buckets. etcd may be writing to it. */
export async function openBolt({ rootPage, read }: BoltFile): Promise<(name: string) => Promise<Bucket>> {
  const root = await rootPage();
  const pageSize = root.length;

  async function page(id: bigint): Promise<Buffer> {
    const offset = Number(id) * pageSize;
    const first = await read(offset, pageSize);
    const overflow = first.readUInt32LE(12);
    return overflow === 0 ? first : read(offset, (overflow + 1) * pageSize);
  }

  async function entries(content: Buffer): Promise<[string, Buffer][]> {
    const elements = Array.from({ length: content.readUInt16LE(10) }, (_, index) => PAGE_HEADER + index * ELEMENT);
    if (content.readUInt16LE(8) & BRANCH_PAGE) {
      const children = elements.map(async (at) => entries(await page(content.readBigUInt64LE(at + 8))));
      return (await Promise.all(children)).flat();
    }
    return elements.map((at) => {
      const key = at + content.readUInt32LE(at + 4);
      const value = key + content.readUInt32LE(at + 8);
      return [content.toString("latin1", key, value), content.subarray(value, value + content.readUInt32LE(at + 12))];
    });
  }

  /** `last` is the reading before this one, or its failure. */
  async function bucket(name: string, buckets: Bucket, last?: PromiseSettledResult<unknown>): Promise<Bucket> {
    const header = buckets.get(name);
    if (!header) return new Map();
    const ownPage = header.readBigUInt64LE(0);
    if (ownPage === 0n) return new Map(await entries(header.subarray(BUCKET_HEADER)));
    const content = page(ownPage).then(entries);
    const [reading] = await Promise.allSettled([content]);
    // A bucket that changes moves to another page, and its old one is soon reused. So two readings have to agree.
    const agreed = reading.status === "rejected" ? last?.status === "rejected" : isDeepStrictEqual(reading, last);
    return agreed ? new Map(await content) : bucket(name, new Map(await entries(await rootPage())), reading);
  }

  const buckets = new Map(await entries(root));
  return (name) => bucket(name, buckets);
}
