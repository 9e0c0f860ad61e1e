import * as pulumi from "@pulumi/pulumi";
import type { NodeResource } from "../model/resources.ts";
import type { HealthInputs, NodeInputs, RepairPlanInputs, ResourceKind, TriggerInputs } from "./inputs.ts";

type AsInputs<T> = { [Key in keyof T]: pulumi.Input<T[Key]> };

/**
 * The provider that Pulumi stores with each resource. It only forwards by name, so old state runs today's code.
 * It is written out because Pulumi's closure serialiser would load the TypeScript compiler in every run.
 */
function shim(kind: ResourceKind): string {
  const require = 'process.getBuiltinModule("node:module").createRequire(process.cwd() + "/")';
  return `exports.handler = () => ${require}("kubemend/handlers").providerFor("${kind}");`;
}

/**
 * Pulumi starts a provider at its first use, which would be after the hosts are read. Any call starts it meanwhile,
 * even one that it can only answer with an error.
 */
export function wakeProvider(): void {
  pulumi.runtime.invoke("pulumi-nodejs:dynamic/kubemend:wake", {}).catch(() => undefined);
}

class DynamicResource extends pulumi.CustomResource {
  constructor(kind: ResourceKind, name: string, inputs: pulumi.Inputs, options: pulumi.CustomResourceOptions) {
    super(`pulumi-nodejs:dynamic/kubemend:${kind}`, name, { ...inputs, __provider: shim(kind) }, options);
  }
}

/** Takes the lock and the backup, and starts the run that the other resources advance. */
export class RepairPlan extends DynamicResource {
  constructor(name: string, inputs: AsInputs<RepairPlanInputs>, options: pulumi.CustomResourceOptions) {
    super("RepairPlan", name, inputs, options);
  }
}

/** A NodeAddress, EtcdMember, ControlPlaneNode or WorkerNode. */
export class NodePart extends DynamicResource {
  constructor(kind: NodeResource, name: string, inputs: AsInputs<NodeInputs>, options: pulumi.CustomResourceOptions) {
    super(kind, name, inputs, options);
  }
}

/** The API objects and the proof. Bad health is a diff here. */
export class ClusterHealth extends DynamicResource {
  declare readonly health: pulumi.Output<string | undefined>;
  declare readonly kubeconfig: pulumi.Output<string | undefined>;

  constructor(name: string, inputs: AsInputs<HealthInputs>, options: pulumi.CustomResourceOptions) {
    const outputs = { health: undefined, kubeconfig: undefined };
    super("ClusterHealth", name, { ...inputs, ...outputs }, { ...options, additionalSecretOutputs: ["kubeconfig"] });
  }
}

/** Fires in each `up` in which a node's command is due. Its outputs then stay as they are until the next time. */
export class CommandTrigger extends DynamicResource {
  /** New at each firing, and empty before the first. */
  declare readonly firing: pulumi.Output<string>;
  declare readonly previousAddress: pulumi.Output<string>;

  constructor(name: string, inputs: AsInputs<TriggerInputs>, options: pulumi.CustomResourceOptions) {
    super("CommandTrigger", name, { ...inputs, firing: undefined }, options);
  }
}
