import type { Ledger } from "../formats/ledger.ts";
import type { Observed } from "../model/observed.ts";
import type { HostPool } from "../observe/host-pool.ts";
import type { Spec } from "../spec/spec.ts";

/** What the steps of one run share. */
export interface Run {
  readonly id: string;
  /** This run's folder on each host: its journal and backups. */
  readonly folder: string;
  readonly startedAt: number;
  readonly spec: Spec;
  /** As planned from. `pool.hosts` has each host as it is now. */
  readonly observed: Observed;
  readonly pool: HostPool;
  /** The hosts that steps may touch. */
  readonly trusted: readonly string[];
  /** The ledger as last written. */
  ledger?: Ledger;
  /** Set if the proof has ended with faults that no step mends, or with a check that could not be made. */
  health?: "unsound" | "unknown";
  /** The proof's last word. */
  verdict?: string;
  /** What was warned of, for the end. */
  readonly warnings: string[];
  /** By `host service`, when its old process was known to be gone, on our clock. */
  readonly stoppedAt: Map<string, number>;
  readonly say: (text: string) => void;
}

/** Files that are written under this view of a run do not count as having followed its move. */
export function asInterim(run: Run): Run {
  return { ...run, ledger: undefined };
}

export function warn(run: Run, text: string): void {
  run.warnings.push(text);
  run.say(`  warning: ${text}`);
}
