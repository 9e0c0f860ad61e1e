import { reachable, type Situation } from "../situation/situation.ts";
import { step, type Step } from "../step.ts";

export function leftoverSteps(situation: Situation): Step[] {
  return reachable(situation)
    .filter(({ host }) => host.leftovers)
    .map(({ node: { name } }) =>
      step({ kind: "clear-leftovers", node: name }, "RepairPlan", `clear what an interrupted run left on ${name}`),
    );
}
