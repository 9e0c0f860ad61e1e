import { ownersOf } from "../operations/operation.ts";
import { type Permission, toChange } from "../operations/permission.ts";
import type { Problem } from "../problem.ts";
import { type Moment, MOMENTS, type NodeCommands } from "../spec/commands.ts";
import type { Plan } from "./plan-type.ts";

/** What decides whether the nodes' own commands run. */
export interface Occasion {
  readonly plan: Plan;
  readonly commands: Readonly<Record<string, NodeCommands>>;
  /** The hosts that answered. */
  readonly reached: readonly string[];
}

export const RULE_AFTER_COMMANDS =
  "What a before command can supply is checked after it, and how a joining host is set up follows what it left.";

function isCalledFor({ plan, commands }: Occasion, node: string, moment: Moment): boolean {
  return (
    commands[node]?.[moment] !== undefined &&
    plan.stages
      .flat()
      .flatMap(ownersOf)
      .some((owner) => owner.endsWith(`/${node}`))
  );
}

/** A dead host must not hold up its own removal, so a command that would run on it is left out. */
export function isDue(occasion: Occasion, node: string, moment: Moment): boolean {
  const canRun = Boolean(occasion.commands[node]?.[moment]?.local) || occasion.reached.includes(node);
  return canRun && isCalledFor(occasion, node, moment);
}

export function skippedCommands(occasion: Occasion): Problem[] {
  return Object.keys(occasion.commands).flatMap((node) =>
    MOMENTS.filter((moment) => isCalledFor(occasion, node, moment) && !isDue(occasion, node, moment)).map((moment) => ({
      node,
      found: `its ${moment} command is left out, since the host does not answer.`,
    })),
  );
}

function dueCommands(occasion: Occasion): { node: string; moment: Moment; local?: boolean }[] {
  return MOMENTS.flatMap((moment) =>
    Object.keys(occasion.commands)
      .filter((node) => isDue(occasion, node, moment))
      .map((node) => ({ node, moment, local: occasion.commands[node]?.[moment]?.local })),
  );
}

export function commandPermissions(occasion: Occasion): Permission[] {
  return dueCommands(occasion).map(({ node, moment }) =>
    toChange(`run the ${moment} command of ${node}`, { node, command: moment }),
  );
}

/** A command's text may be secret, so it is only named. */
export function describeCommands(occasion: Occasion): string {
  const due = dueCommands(occasion);
  const lines = due.map(
    ({ node, moment, local }) =>
      `  ${node}: ${moment === "before" ? "before step 0" : "after its last step"}, ${local ? "on this machine" : "on the host"}`,
  );
  const rule = due.some(({ moment }) => moment === "before") ? [RULE_AFTER_COMMANDS] : [];
  return due.length > 0 ? ["Your own commands:", ...lines, ...rule].join("\n") : "";
}
