import type { Problem } from "../../problem.ts";
import type { Situation } from "../situation/situation.ts";
import type { Stage } from "../step.ts";

export const sweepStages: (situation: Situation) => Stage[] = () => [];
export const sweepWarnings: (situation: Situation) => Problem[] = () => [];
export const sweepRefusals: (situation: Situation) => Problem[] = () => [];
