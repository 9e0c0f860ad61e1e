import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { say } from "./cache.ts";
import { KEEP, LOCK } from "./paths.ts";
import { attempt } from "./process.ts";

export type Lock = Awaited<ReturnType<typeof lockLab>>;

/** Waits until no other lab runs on this machine, and clears away what a crashed one left. */
export async function lockLab({ quiet = false } = {}) {
  if (!quiet && (await attempt(["flock", "--nonblock", LOCK, "true"])).code !== 0) {
    say("another lab is running; waiting for it to end (`npm run lab -- stop` ends one that was left running)");
  }
  // Detached, so that Ctrl-C does not interrupt the clean-up that it causes.
  const command = [LOCK, process.execPath, join(import.meta.dirname, "guardian.ts")];
  const guardian = spawn("flock", ["--no-fork", ...command], { detached: true });
  let errors = "";
  guardian.stderr.on("data", (text) => (errors += text));
  const ended = once(guardian, "close").then(([code]) => {
    if (code !== 0) throw new Error(`The lab could not clean up: ${errors}`);
  });
  await Promise.race([once(guardian.stdout, "data"), ended]);

  return {
    /** Removes the lab. */
    async release() {
      guardian.stdin.end();
      await ended;
    },
    /** Leaves the lab running, and locked, after this process ends. */
    keep() {
      writeFileSync(KEEP, "");
      guardian.stdin.end();
      for (const handle of [guardian, guardian.stdout as Socket, guardian.stderr as Socket]) handle.unref();
    },
  };
}
