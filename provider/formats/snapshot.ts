import { createHash } from "node:crypto";

const TRAILER = 32;
const LONGEST_NEEDLE = 256;

/** Checks an etcd snapshot as it streams by: a database, followed by the database's SHA-256. */
export class SnapshotCheck {
  bytes = 0;
  readonly #hash = createHash("sha256");
  readonly #missing: Set<string>;
  #tail: Buffer = Buffer.alloc(0);
  #overlap: Buffer = Buffer.alloc(0);

  /** `needles` are short texts to look out for. */
  constructor(needles: readonly string[] = []) {
    this.#missing = new Set(needles);
  }

  async *watch(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.add(chunk);
      yield chunk;
    }
  }

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    // Only the seams are copied, since copies of every piece would pile up before they are collected.
    const [front, back] = [chunk.subarray(0, -TRAILER), chunk.subarray(-TRAILER)];
    if (front.length > 0) this.#hash.update(this.#tail).update(front);
    const pending = Buffer.concat(front.length > 0 ? [back] : [this.#tail, back]);
    this.#hash.update(pending.subarray(0, -TRAILER));
    this.#tail = pending.subarray(-TRAILER);
    if (this.#missing.size === 0) return;
    const seam = Buffer.concat([this.#overlap, chunk.subarray(0, LONGEST_NEEDLE)]);
    for (const needle of this.#missing)
      if (seam.includes(needle) || chunk.includes(needle)) this.#missing.delete(needle);
    this.#overlap = Buffer.concat([this.#overlap, chunk.subarray(-LONGEST_NEEDLE)]).subarray(-LONGEST_NEEDLE);
  }

  holds(needle: string): boolean {
    return !this.#missing.has(needle);
  }

  /** The snapshot's hash, or nothing if the snapshot is damaged or cut short. */
  verifiedHash(): string | undefined {
    const digest = this.#hash.copy().digest();
    return this.bytes > TRAILER && digest.equals(this.#tail) ? digest.toString("hex") : undefined;
  }
}
