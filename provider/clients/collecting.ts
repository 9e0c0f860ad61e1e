import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MEBIBYTE } from "../limits.ts";

const EVERY = 4 * MEBIBYTE;
/** The few pieces that were in use at a collection of new objects need a whole one. */
const WHOLE_EVERY = 32;

/**
 * Frees the pieces of a long stream as they are spent. V8 would let some 200 MiB pile up first, since it goes by the
 * size of its own objects and not by that of their bytes.
 */
export async function* collecting(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let collect: ((options?: { type: "minor" }) => void) | undefined;
  let [bytes, count] = [0, 0];
  for await (const chunk of chunks) {
    yield chunk;
    if ((bytes += chunk.length) < EVERY) continue;
    bytes = 0;
    if (!collect) setFlagsFromString("--expose-gc --semi-space-growth-factor=1");
    collect ??= runInNewContext("gc") as NonNullable<typeof collect>;
    if (++count % WHOLE_EVERY === 0) collect();
    else collect({ type: "minor" });
  }
}
