import { lacksComponents } from "../analyze/nodes.ts";
import type { Observed } from "../model/observed.ts";
import { patchNode } from "../operations/api/patch-node.ts";
import { TO_NOTE_NODES } from "../operations/host/save-ledger.ts";
import { isStep } from "../operations/operation.ts";
import type { Permission } from "../operations/permission.ts";
import type { Spec } from "../spec/spec.ts";
import { permissionsOf } from "./approval.ts";
import { type Planning, planWith } from "./plan.ts";
import type { Plan } from "./result.ts";

function planWithout(planning: Planning, spec: Spec, observed: Observed, names: readonly string[]): Plan {
  const others = <T>(byName: Readonly<Record<string, T>>): Record<string, T> =>
    Object.fromEntries(Object.entries(byName).filter(([name]) => !names.includes(name)));
  const nodes = spec.nodes.filter(({ name }) => !names.includes(name));
  return planWith(
    planning,
    { ...spec, nodes },
    { ...observed, hosts: others(observed.hosts), members: others(observed.members) },
    [],
  );
}

/**
 * What a plan may not do if its preview could not be made, because the inputs of the `unknown` nodes were not known.
 * It may set those up. Whatever the cluster would need without them too is no part of that.
 */
export function beyondSettingUp(
  planning: Planning,
  plan: Plan,
  spec: Spec,
  observed: Observed,
  unknown: readonly string[],
): Permission[] {
  const needed = permissionsOf(plan);
  const joining = spec.nodes.filter((node) => unknown.includes(node.name) && lacksComponents(node, observed));
  const names = joining.map(({ name }) => name);
  const rest = names.length > 0 ? planWithout(planning, spec, observed, names) : plan;
  // A cluster that cannot be planned without them has more to mend than a join.
  const unrelated = (rest.refusals.length + rest.holds.length > 0 ? plan : rest).stages
    .flat()
    .filter((step) => !(isStep(step, patchNode) && unknown.includes(step.node)))
    .flatMap((step) => step.operation.permissions(step))
    .filter((one) => one !== TO_NOTE_NODES);
  return [...needed.filter(({ removes }) => removes), ...unrelated];
}
