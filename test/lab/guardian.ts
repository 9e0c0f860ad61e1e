// Runs under the lab's lock for as long as a lab exists. Its input closes when the lab's owner
// lets go or dies, even by SIGKILL, so it cleans up in every case.
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { KEEP, PREFIX, RUNNING } from "./paths.ts";
import { reap } from "./reap.ts";

async function ownerIsDone() {
  await text(process.stdin);
  while (existsSync(KEEP)) await sleep(300);
}

const signalled = new Promise((resolve) =>
  ["SIGINT", "SIGTERM", "SIGHUP"].forEach((name) => process.on(name, resolve)),
);

// An earlier guardian may have been killed too.
await reap(PREFIX, RUNNING);
await mkdir(RUNNING, { recursive: true });
console.log("ready");
await Promise.race([ownerIsDone(), signalled]);
await reap(PREFIX, RUNNING);
process.exit();
