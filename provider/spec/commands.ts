import type { Problem } from "../problem.ts";
import { readFields } from "./read-fields.ts";
import { commandFields } from "./schema.ts";

export const HOOK_PHASES = ["before", "after"] as const;
export type HookPhase = (typeof HOOK_PHASES)[number];

/** A command of the user's own. It may hold secrets, so it is no part of the spec. */
export interface NodeCommand {
  readonly run: string;
  readonly local: boolean;
  readonly environment: Readonly<Record<string, string>>;
}

export type NodeCommands = Readonly<Partial<Record<HookPhase, NodeCommand>>>;

export function parseCommand(
  node: string,
  moment: HookPhase,
  input: unknown,
  hasAddress: boolean,
  problems: Problem[],
): NodeCommand | undefined {
  if (input === undefined) return undefined;
  const known = problems.length;
  const place = { prefix: `${moment}.`, node, shortFor: "run" };
  const { run, local = false, environment = {} } = readFields(commandFields, input, place, problems);
  if (problems.length > known) return undefined;
  if (run?.trim() && (local || hasAddress)) return { run, local, environment };
  problems.push(
    run?.trim()
      ? { node, found: `${moment} has no address to run at.`, remedy: "Give the node's address, or `local: true`." }
      : { node, found: `${moment} has no command.`, remedy: "Write COMMAND, or {run: COMMAND, local: true}." },
  );
  return undefined;
}
