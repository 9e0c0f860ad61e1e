import type { Situation } from "../../model/cluster-state.ts";
import type { StepOf } from "../../plan/step.ts";
import type { Drafts } from "../drafts.ts";

/** What a step does to the services on its host. */
export interface Disruption {
  /** They come back, in this step or a later one. */
  readonly restarts?: readonly string[];
  /** They stay down, unless the host joins again. */
  readonly stops?: readonly string[];
  /** They serve when the step ends. */
  readonly awaits?: readonly string[];
  /** It runs an installer, whose changes are not known beforehand. */
  readonly opaque?: boolean;
}

/** What a distribution's own steps mean for a report. */
export interface TaskEffects {
  readonly rehearse: (situation: Situation, drafts: Drafts, step: StepOf<"distro">) => void;
  readonly disruption: (step: StepOf<"distro">) => Disruption;
}
