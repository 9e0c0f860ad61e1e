import * as pulumi from "@pulumi/pulumi";
import { type NodeResource, resourcesOf } from "../model/resources.ts";
import { RepairError } from "../problem.ts";
import { type HookPhase, HOOK_PHASES } from "../spec/commands.ts";
import type { ClusterArgs, NodeArgs } from "./args.ts";

/** Which resources a node has. */
export interface Outline {
  readonly node: string;
  readonly kinds: readonly NodeResource[];
  readonly moments: readonly HookPhase[];
}

function assertPlain(where: string, value: unknown): void {
  if (pulumi.Output.isInstance(value) || value instanceof Promise) {
    throw new RepairError(
      `${where} decides which resources exist, so it must be a plain value, not an Output or promise.`,
    );
  }
}

/** The settings have not been validated yet, so a node's entry may be anything. */
function outlineOf(node: string, declared: NodeArgs | null): Outline {
  assertPlain(`nodes.${node}`, declared);
  assertPlain(`nodes.${node}.state`, declared?.state);
  for (const role of [declared?.roles].flat()) assertPlain(`nodes.${node}.roles`, role);
  const roles = Array.isArray(declared?.roles) && declared.state !== "absent" ? declared.roles : [];
  return { node, kinds: resourcesOf({ roles }), moments: HOOK_PHASES.filter((moment) => Boolean(declared?.[moment])) };
}

/** Resources declared inside `apply` would preview as deleted while a value is unknown, so these values are plain. */
export function outline(args: ClusterArgs): Outline[] {
  assertPlain("The argument of Cluster", args);
  assertPlain("nodes", args.nodes);
  return Object.entries(args.nodes ?? {}).map(([node, declared]) => outlineOf(node, declared));
}
