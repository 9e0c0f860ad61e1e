import { ownersOf } from "../operations/operation.ts";
import { type Permission, toChange } from "../operations/permission.ts";
import type { Problem } from "../problem.ts";
import { type HookPhase, HOOK_PHASES, type NodeCommands } from "../spec/commands.ts";
import type { Plan } from "./result.ts";

/** What decides whether the nodes' own commands run. */
export interface HookContext {
  readonly plan: Plan;
  readonly commands: Readonly<Record<string, NodeCommands>>;
  /** The hosts that answered. */
  readonly reached: readonly string[];
}

const RULE_AFTER_COMMANDS =
  "What a before command can supply is checked after it, and how a joining host is set up follows what it left.";

function isCalledFor({ plan, commands }: HookContext, node: string, moment: HookPhase): boolean {
  return (
    commands[node]?.[moment] !== undefined &&
    plan.stages
      .flat()
      .flatMap(ownersOf)
      .some((owner) => owner.endsWith(`/${node}`))
  );
}

/** A dead host must not hold up its own removal, so a command that would run on it is left out. */
export function isDue(hooks: HookContext, node: string, moment: HookPhase): boolean {
  const canRun = Boolean(hooks.commands[node]?.[moment]?.local) || hooks.reached.includes(node);
  return canRun && isCalledFor(hooks, node, moment);
}

export function skippedCommands(hooks: HookContext): Problem[] {
  return Object.keys(hooks.commands).flatMap((node) =>
    HOOK_PHASES.filter((moment) => isCalledFor(hooks, node, moment) && !isDue(hooks, node, moment)).map((moment) => ({
      node,
      found: `its ${moment} command is left out, since the host does not answer.`,
    })),
  );
}

function dueCommands(hooks: HookContext): { node: string; moment: HookPhase; local?: boolean }[] {
  return HOOK_PHASES.flatMap((moment) =>
    Object.keys(hooks.commands)
      .filter((node) => isDue(hooks, node, moment))
      .map((node) => ({ node, moment, local: hooks.commands[node]?.[moment]?.local })),
  );
}

export function commandPermissions(hooks: HookContext): Permission[] {
  return dueCommands(hooks).map(({ node, moment }) =>
    toChange(`run the ${moment} command of ${node}`, { node, command: moment }),
  );
}

/** A command's text may be secret, so it is only named. */
export function describeCommands(hooks: HookContext): string {
  const due = dueCommands(hooks);
  const lines = due.map(
    ({ node, moment, local }) =>
      `  ${node}: ${moment === "before" ? "before step 0" : "after its last step"}, ${local ? "on this machine" : "on the host"}`,
  );
  const rule = due.some(({ moment }) => moment === "before") ? [RULE_AFTER_COMMANDS] : [];
  return due.length > 0 ? ["Your own commands:", ...lines, ...rule].join("\n") : "";
}
