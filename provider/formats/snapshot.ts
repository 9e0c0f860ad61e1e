import { createHash } from "node:crypto";

const TRAILER = 32;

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
    const pending = Buffer.concat([this.#tail, chunk]);
    this.#hash.update(pending.subarray(0, -TRAILER));
    this.#tail = pending.subarray(-TRAILER);
    if (this.#missing.size === 0) return;
    const window = Buffer.concat([this.#overlap, chunk]);
    for (const needle of this.#missing) if (window.includes(needle)) this.#missing.delete(needle);
    this.#overlap = window.subarray(-256);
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
