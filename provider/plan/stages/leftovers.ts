import { reachable, type Situation } from "../../model/cluster-state.ts";
import { type Step, step } from "../step.ts";

export function leftoverSteps(situation: Situation): Step[] {
  return reachable(situation)
    .filter(({ host }) => host.leftovers)
    .map(({ node: { name } }) =>
      step({ kind: "clear-leftovers", node: name }, "RepairPlan", `clear what an interrupted run left on ${name}`),
    );
}
