import { lacksComponents } from "../analyze/nodes.ts";
import type { Facts } from "../model/observed.ts";
import type { Spec } from "../spec/spec.ts";
import { NOTE_NODES, type Permission, permissionsFor, permissionsOf } from "./permissions.ts";
import { makePlan } from "./plan.ts";
import type { Plan } from "./step.ts";

function planWithout(spec: Spec, facts: Facts, names: readonly string[]): Plan {
  const others = <T>(byName: Readonly<Record<string, T>>): Record<string, T> =>
    Object.fromEntries(Object.entries(byName).filter(([name]) => !names.includes(name)));
  const nodes = spec.nodes.filter(({ name }) => !names.includes(name));
  return makePlan({ ...spec, nodes }, { ...facts, hosts: others(facts.hosts), members: others(facts.members) });
}

/**
 * What a plan may not do if its preview could not be made, because the inputs of the `unknown` nodes were not known.
 * It may set those up. Whatever the cluster would need without them too is no part of that.
 */
export function beyondSettingUp(plan: Plan, spec: Spec, facts: Facts, unknown: readonly string[]): Permission[] {
  const needed = permissionsOf(plan);
  const joining = spec.nodes.filter((node) => unknown.includes(node.name) && lacksComponents(node, facts));
  const names = joining.map(({ name }) => name);
  const rest = names.length > 0 ? planWithout(spec, facts, names) : plan;
  // A cluster that cannot be planned without them has more to mend than a join.
  const unrelated = (rest.refusals.length + rest.holds.length > 0 ? plan : rest).stages
    .flat()
    .filter((step) => !(step.kind === "mark-node" && unknown.includes(step.node)))
    .flatMap(permissionsFor)
    .filter((one) => one !== NOTE_NODES);
  return [...needed.filter(({ removes }) => removes), ...unrelated];
}
