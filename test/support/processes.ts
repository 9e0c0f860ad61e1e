import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Operator } from "./operator.ts";

export const commandLineOf = (pid: string) => readFileSync(`/proc/${pid}/cmdline`, "utf8");

/** Reads something of every process, those of the lab's hosts included. */
export function ofEachProcess<T>(read: (pid: string) => T[]) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        return read(pid);
      } catch {
        // It has just ended.
        return [];
      }
    });
}

/** Applies `use` to the processes that an operator's commands have started, and that run this program. */
export function processesOf<T>({ folder }: Operator, program: string, use: (pid: string) => T) {
  return ofEachProcess((pid) =>
    commandLineOf(pid).includes(program) && readlinkSync(`/proc/${pid}/cwd`).startsWith(folder) ? [use(pid)] : [],
  );
}

export async function whileWatching<T, Seen>(look: () => Seen[], action: () => Promise<T>, every: number) {
  const seen = new Set<Seen>();
  const timer = setInterval(() => look().forEach((one) => seen.add(one)), every);
  const result = await action().finally(() => clearInterval(timer));
  return { result, seen: [...seen] };
}
