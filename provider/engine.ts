import type { Planner } from "./execute/runner.ts";
import { survey } from "./observe/observe.ts";
import { sweep } from "./observe/scan/scan.ts";
import { beyond, describeUnprinted } from "./plan/approval.ts";
import { type Permission, permissionsOf } from "./plan/permissions.ts";
import { makePlan } from "./plan/plan.ts";
import { describeRefusals, RepairError } from "./problem.ts";

/** Plans the repair again, and stops at anything beyond what the printed plan said it would change. */
export function repairWithin(granted: readonly Permission[]): Planner {
  return async (fleet) => {
    const { spec } = fleet;
    // The preview has listed what the search finds, so it is repeated only to act on it.
    const facts = await sweep(fleet, await survey(fleet), { search: spec.rewrite.length > 0 || spec.restartPods });
    // The nodes' `before` commands have run by now, so no check waits for them any longer.
    const plan = makePlan({ ...spec, nodes: spec.nodes.map((node) => ({ ...node, awaitsCommand: false })) }, facts);
    const note = spec.nodes.some((node) => node.awaitsCommand) ? "\nOnly your before commands have run." : "";
    const objections = [...plan.refusals, ...plan.holds];
    if (objections.length > 0) throw new RepairError(describeRefusals(objections) + note);
    const unprinted = beyond(granted, permissionsOf(plan));
    if (unprinted.length > 0) throw new RepairError(describeUnprinted(unprinted) + note);
    return { facts, stages: plan.stages };
  };
}
