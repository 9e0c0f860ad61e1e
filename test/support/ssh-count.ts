import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../lab/process.ts";
import type { Operator } from "./operator.ts";

/** Counts each host's logins and commands during `action`, through a wrapper around the real `ssh`. */
export async function countSsh(operator: Operator, action: () => Promise<unknown>) {
  const folder = join(operator.folder, "counting");
  const calls = join(folder, "calls");
  const ssh = (await run(["sh", "-c", "command -v ssh"])).trim();
  mkdirSync(folder, { recursive: true });
  writeFileSync(calls, "");
  writeFileSync(join(folder, "ssh"), `#!/bin/sh\nprintf '%s\\n' "$*" >>'${calls}'\nexec '${ssh}' "$@"\n`, {
    mode: 0o755,
  });
  const { PATH } = operator.env;
  operator.env.PATH = `${folder}:${PATH}`;
  await action().finally(() => (operator.env.PATH = PATH));

  const all = readFileSync(calls, "utf8");
  const counts: Record<string, { logins: number; commands: number }> = {};
  for (const [, socket, address] of all.matchAll(/ -M -S (\S+) -- (\S+)/g)) {
    const count = (counts[address] ??= { logins: 0, commands: 0 });
    count.logins++;
    count.commands += all.split(`-S ${socket} -- ${address} sh -c `).length - 1;
  }
  return counts;
}
