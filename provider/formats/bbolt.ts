/** Reads part of a file. The database stays on its host, and only a few pages travel. */
export type ReadRange = (offset: number, length: number) => Promise<Buffer>;

const MAGIC = 0xed0cdaed;
const PAGE_HEADER = 16;
const ELEMENT = 16;
const BUCKET_HEADER = 16;
const BRANCH_PAGE = 0x01;
const LARGEST_PAGE = 65536;

/** Opens a bbolt database, the file format of etcd, to read its small top-level buckets while etcd is down. */
export async function openBolt(read: ReadRange): Promise<(bucket: string) => Promise<Map<string, Buffer>>> {
  const head = await read(0, 2 * LARGEST_PAGE);
  if (head.length < 80 || head.readUInt32LE(16) !== MAGIC) throw new Error("it is not an etcd database");
  const pageSize = head.readUInt32LE(24);
  const newestMeta = head.readBigUInt64LE(pageSize + 64) > head.readBigUInt64LE(64) ? pageSize : 0;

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

  const buckets = new Map(await entries(await page(head.readBigUInt64LE(newestMeta + 32))));
  return async (name) => {
    const bucket = buckets.get(name);
    if (!bucket) return new Map();
    const root = bucket.readBigUInt64LE(0);
    return new Map(await entries(root === 0n ? bucket.subarray(BUCKET_HEADER) : await page(root)));
  };
}
