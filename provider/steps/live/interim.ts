import type { Run } from "../../operations/run.ts";

/** Files that are written under this view of a run do not count as having followed its move. */
export function asInterim(run: Run): Run {
  return { ...run, ledger: undefined };
}
