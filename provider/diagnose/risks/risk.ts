import type { Unchecked } from "../../analyze/workloads/verdict.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

/** Something that works today, and is likely to fail. No step follows from it, and it makes no difference in a preview. */
export interface RiskCheck {
  /** Stable, like a cause's. */
  readonly reason: string;
  /** Its row in docs/health.md. */
  readonly sees: string;
  /** Pure. Where it cannot tell, it gives an `Unchecked`. */
  readonly detect: (cluster: ClusterState) => (Problem | Unchecked)[];
}

export interface Risk extends Problem {
  readonly reason: string;
}
