import { readFileSync } from "node:fs";
import type { Operator } from "./operator.ts";
import { processesOf, whileWatching } from "./processes.ts";

/** Watches the provider's process while `action` runs. Throws if there was none. */
export async function withPeakMemory<T>(operator: Operator, action: () => Promise<T>) {
  const peakOf = (pid: string) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024;
  const { result, seen } = await whileWatching(() => processesOf(operator, "dynamic-provider", peakOf), action, 500);
  if (seen.length === 0) throw new Error("No dynamic provider ran.");
  return { result, peak: Math.max(...seen) };
}
