import type { NodeResource, ResourceId } from "../model/resources.ts";
import type { Permission } from "../operations/permission.ts";
import type { HookPhase, NodeCommand } from "../spec/commands.ts";
import type { Login, Passwords, Spec } from "../spec/spec.ts";
import type { Repair } from "./outputs.ts";

/** The name under which stacks/index.ts declares the cluster of a stack file. */
export const STACK_CLUSTER = "cluster";

/** All lines appear on the stack's row, so they name their cluster, unless it is the one that a stack file declares. */
export function inCluster(cluster: string, text: string): string {
  return cluster === STACK_CLUSTER ? text : text.replace(/^(?=.)/gm, () => `${cluster}: `);
}

export type SteppingKind = "RepairPlan" | NodeResource | "ClusterHealth";
export type ResourceKind = SteppingKind | "CommandTrigger";

/** These names are stored in users' Pulumi state. */
export interface CommonInputs {
  /** Tells the clusters of one program apart. */
  readonly cluster: string;
  readonly repair?: Repair;
}

/** All that the provider needs of the program. */
export interface Order {
  readonly spec: Spec;
  readonly permissions: readonly Permission[];
  /** The stack, if its file declares the cluster. */
  readonly stack?: string;
  /** Where relative paths start, if the provider cannot tell. */
  readonly project?: string;
  /** Of the resources that have steps. */
  readonly urns: Readonly<Partial<Record<ResourceId, string>>>;
  /** A hash of every resource's `repair`, so that a saved plan is violated at the first resource or at none. */
  readonly repairs: string;
}

export interface RepairPlanInputs extends CommonInputs {
  /** An `Order` as JSON. It is a secret only so that no diff shows it. */
  readonly order: string;
  /** Secret JSON. */
  readonly credentials: string;
}

/** What a refresh has to go by, since it is given no inputs. State of format 1 has none of it. */
export interface RepairPlanOutputs extends Partial<Pick<Order, "stack" | "project">> {
  readonly cluster: string;
  /** JSON. */
  readonly spec?: string;
  readonly credentials?: string;
}

export interface HealthInputs extends CommonInputs {
  readonly endpoint: string;
}

/** By kind, the inputs that a change to is a change, and the outputs that are no inputs. */
export const PROPERTIES: Readonly<
  Record<ResourceKind, { readonly facts: readonly string[]; readonly outputs: readonly string[] }>
> = {
  RepairPlan: { facts: [], outputs: [] },
  NodeAddress: { facts: ["address", "state"], outputs: ["previousAddress", "status"] },
  EtcdMember: { facts: ["peerUrl"], outputs: ["memberId", "clusterId", "version", "certificatesExpire", "status"] },
  ControlPlaneNode: {
    facts: ["advertiseAddress", "endpoint", "hostKey"],
    outputs: ["version", "certificatesExpire", "status"],
  },
  WorkerNode: { facts: ["address"], outputs: ["version"] },
  ClusterHealth: { facts: ["endpoint"], outputs: ["health", "kubeconfig", "controlPlane", "newestBackup"] },
  CommandTrigger: { facts: [], outputs: ["firing"] },
};

/** Pulumi resolves only the outputs that a resource names among its properties. */
export function withOutputs<Inputs extends object>(kind: ResourceKind, inputs: Inputs): Inputs {
  return { ...Object.fromEntries(PROPERTIES[kind].outputs.map((key) => [key, undefined])), ...inputs };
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

/** A resource's inputs or its state, as a handler gets them. */
export type Properties = CommonInputs & { readonly node?: string } & Record<string, unknown>;
