import { readFileSync } from "node:fs";
import type { Operator } from "./operator.ts";
import { commandLineOf, processesOf, whileWatching } from "./processes.ts";

/** Watches the provider's process, or those of another program, while `action` runs. Throws if there was none. */
export async function withPeakMemory<T>(operator: Operator, action: () => Promise<T>, program = "dynamic-provider") {
  const peakOf = (pid: string) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024;
  const { result, seen } = await whileWatching(() => processesOf(operator, program, peakOf), action, 500);
  if (seen.length === 0) throw new Error(`No ${program} ran.`);
  return { result, peak: Math.max(...seen) };
}

/** The most memory that kubemend's program, its provider and every ssh held while `action` ran: together, and any one alone. */
export async function withTotalMemory<T>(operator: Operator, action: () => Promise<T>) {
  // Pages that processes share are split between them.
  const shareOf = (pid: string) =>
    Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))![1]) * 1024;
  const isOurs = (pid: string) => /^(\S*\/)?(node|ssh)\0/.test(commandLineOf(pid));
  const sample = () => [processesOf(operator, "", (pid) => (isOurs(pid) ? shareOf(pid) : 0))];
  const { result, seen } = await whileWatching(sample, action, 2000);
  const totals = seen.map((shares) => shares.reduce((sum, one) => sum + one, 0));
  return { result, peak: Math.max(...totals), largest: Math.max(...seen.flatMap((shares) => Math.max(...shares))) };
}
