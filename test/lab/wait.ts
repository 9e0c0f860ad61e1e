import { setTimeout as sleep } from "node:timers/promises";

/** Repeats `probe` until it neither throws nor returns false, and returns its value. */
export async function waitFor<T>(what: string, probe: () => Promise<T> | T, { seconds = 180, pause = 300 } = {}) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    let cause: unknown;
    try {
      const value = await probe();
      if (value !== false) return value as Exclude<T, false>;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Waited ${seconds} s in vain for ${what}. ${cause ?? ""}`, { cause });
    await sleep(pause);
  }
}
