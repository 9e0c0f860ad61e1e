import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Operator } from "./operator.ts";

/** The most memory, in bytes, that a process has had so far, if it is this operator's dynamic provider. */
function peakOfProvider(pid: string, { folder }: Operator) {
  try {
    if (!readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("dynamic-provider")) return [];
    if (!readlinkSync(`/proc/${pid}/cwd`).startsWith(folder)) return [];
    return [Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024];
  } catch {
    // It has just ended.
    return [];
  }
}

/** Watches the provider's process while `action` runs. Throws if there was none. */
export async function withPeakMemory<T>(operator: Operator, action: () => Promise<T>) {
  const peaks: number[] = [];
  const pids = () => readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const timer = setInterval(() => peaks.push(...pids().flatMap((pid) => peakOfProvider(pid, operator))), 500);
  const result = await action().finally(() => clearInterval(timer));
  if (peaks.length === 0) throw new Error("No dynamic provider ran.");
  return { result, peak: Math.max(...peaks) };
}
