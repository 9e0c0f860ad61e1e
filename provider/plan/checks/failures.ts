import type { Problem } from "../../problem.ts";

/** One row of a table of checks on a node. */
export type Check = [failed: unknown, found: string, remedy: string];

export function failures(node: string, checks: readonly Check[]): Problem[] {
  return checks.flatMap(([failed, found, remedy]) => (failed ? [{ node, found, remedy }] : []));
}
