import type { Problem } from "../../problem.ts";
import { mountWarnings, restartStep } from "../objects/known-steps.ts";
import type { Situation } from "../situation/situation.ts";
import type { Stage } from "../step.ts";

export function sweepStages(situation: Situation): Stage[] {
  return [restartStep(situation)];
}

export function sweepWarnings(situation: Situation): Problem[] {
  return mountWarnings(situation);
}

export const sweepRefusals: (situation: Situation) => Problem[] = () => [];
