import { rke2 } from "../../distros/rke2.ts";
import type { Part } from "../../model/component.ts";
import type { FileEdit, Template } from "../../model/edits.ts";
import { ownerOf } from "../../model/resources.ts";
import { type Step, step } from "../../plan/step.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import type { Unit } from "./paths.ts";

/** What a host's files need before RKE2 starts. It names secrets, and holds none. */
export interface Setup {
  readonly edits: readonly FileEdit[];
  /** The server from which the rest comes. */
  readonly template?: Template;
  readonly token: boolean;
  readonly settings: readonly string[];
  readonly files: readonly string[];
}

export type Task =
  | { readonly name: "retire" | "uninstall" | "forget-password" | "send-snapshot" }
  | { readonly name: "join"; readonly unit: Unit; readonly setup: Setup }
  | { readonly name: "reset"; readonly restore: boolean; readonly setup: Setup };

export function taskStep(node: NodeSpec, part: Part, task: Task, text: string, details: readonly string[] = []): Step {
  const action = { kind: "distro", distro: rke2.name, node: node.name, task } as const;
  return step(action, ownerOf(node, part), text, details);
}

export function unitFor({ roles }: NodeSpec): Unit {
  return roles.includes("control-plane") ? "rke2-server" : "rke2-agent";
}
