import type { Call } from "../../model/workloads.ts";
import type { Problem } from "../../problem.ts";
import type { Evidence } from "../health.ts";

/** Something that pods need, and that is seen not to work. */
export interface Failure extends Problem {
  readonly check: Call["to"] | "admission" | "addon" | "kube-proxy";
  readonly remedy: string;
  /** The nodes on which it shows. */
  readonly nodes: readonly string[];
  readonly evidence: readonly Evidence[];
  /** No wait will change it. */
  readonly isLasting?: boolean;
}

/** A check that has no result. It never counts as passed. */
export interface Unchecked extends Problem {
  /** A read has failed, so health is in doubt. Otherwise the check does not apply, or cannot be made here. */
  readonly failed: boolean;
}

export interface Verdict {
  readonly failures: readonly Failure[];
  readonly unchecked: readonly Unchecked[];
}

/** `what` completes "Whether …". */
export function notChecked(what: string, why: string, failed = false): Unchecked {
  return { found: `Whether ${what}: ${why}.`, failed };
}
