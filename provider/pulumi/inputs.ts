import type { NodeResource } from "../model/resources.ts";
import type { HookPhase, NodeCommand } from "../spec/commands.ts";
import type { Login, Passwords } from "../spec/spec.ts";

/** The name under which stacks/index.ts declares the cluster of a stack file. */
export const STACK_CLUSTER = "cluster";

export type SteppingKind = "RepairPlan" | NodeResource | "ClusterHealth";
export type ResourceKind = SteppingKind | "CommandTrigger";

/** These names are stored in users' Pulumi state, so they stay as they are. */
export interface CommonInputs {
  /** Tells the clusters of one program apart. */
  readonly cluster: string;
  /** The digest of the plan if this resource has steps in it, and otherwise empty. */
  readonly steps: string;
}

export interface RepairPlanInputs extends CommonInputs {
  /** The spec and the plan's permissions as JSON, so that Pulumi neither reorders nor diffs them. */
  readonly order: string;
  /** Secret JSON. It is never returned as an output. */
  readonly credentials: string;
}

export interface NodeInputs extends CommonInputs {
  readonly node: string;
  readonly address: string;
  readonly state?: "present" | "absent";
  /** The digest of the plan if that removes and rejoins this resource. */
  readonly rejoin: string;
}

export interface HealthInputs extends CommonInputs {
  readonly endpoint: string;
}

export interface TriggerInputs extends CommonInputs {
  readonly node: string;
  /** The newest run on any host, which tells later whether a run has followed. */
  readonly lastRun: string;
  readonly previousAddress: string;
}

/** The secret standard input of a node's Command. */
export interface CommandOrder {
  readonly node: string;
  readonly moment: HookPhase;
  readonly address: string;
  readonly previousAddress: string;
  readonly login: Login;
  readonly passwords: Passwords;
  readonly command?: NodeCommand;
}
