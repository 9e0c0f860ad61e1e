import { setTimeout as sleep } from "node:timers/promises";
import { TOO_SLOW } from "../model/observed.ts";
import type { Reading } from "../model/workloads.ts";
import { messageOf, PermanentError } from "../problem.ts";

const ATTEMPTS = 4;
const PAUSE = 1000;

/** Repeats a read that fails, and rejects with its last error. The deadlines of its calls grow meanwhile. */
export async function retried<T>(read: (isLast: boolean) => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await read(attempt === ATTEMPTS);
    } catch (error) {
      if (attempt === ATTEMPTS || error instanceof PermanentError) throw error;
    }
    await sleep(PAUSE, undefined, { signal });
  }
}

/** What gRPC puts around the error of a connection. */
const GRPC_FRAME = /^\d+ UNAVAILABLE: No connection established\. Last error: (Error: )?| Resolution note: ?\.?$/g;

/** An error as the end of a sentence. */
export function reasonOf(error: unknown): string {
  const message = messageOf(error)
    .replace(/\s+/g, " ")
    .replace(GRPC_FRAME, "")
    .replace(/[. ]+$/, "");
  return /deadline exceeded|operation was aborted|Channel closed/i.test(message) ? TOO_SLOW : message;
}

/** A read whose failure is kept, where the rest is of use without it. */
export function attempted<T>(read: () => Promise<T>): Promise<Reading<T>> {
  return Promise.resolve()
    .then(read)
    .then(
      (value) => ({ value }),
      (error: unknown) => ({ error: reasonOf(error) }),
    );
}
