import type { NodeResource } from "../plan/step.ts";

export type ResourceKind = "RepairPlan" | NodeResource | "ClusterHealth";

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
