// The resources that stand for the run itself.
import * as pulumi from "@pulumi/pulumi";
import type { NewestBackup } from "../model/newest-backup.ts";
import { type HealthInputs, type RepairPlanInputs, type TriggerInputs, withOutputs } from "./inputs.ts";
import type { ControlPlaneHost } from "./outputs.ts";
import { shimFor } from "./workarounds/shim.ts";

type AsInputs<T> = { [Key in keyof T]: pulumi.Input<T[Key]> };

/** Takes the lock and the backup, and starts the run that the other resources advance. */
export class RepairPlan extends pulumi.dynamic.Resource {
  constructor(name: string, inputs: AsInputs<RepairPlanInputs>, options: pulumi.CustomResourceOptions) {
    const secrets = { ...options, additionalSecretOutputs: ["credentials"] };
    super(shimFor("RepairPlan"), name, inputs, secrets, "kubemend", "RepairPlan");
  }
}

/** The API objects and the proof. Bad health is a diff here. */
export class ClusterHealth extends pulumi.dynamic.Resource {
  declare readonly health: pulumi.Output<string | undefined>;
  declare readonly kubeconfig: pulumi.Output<string | undefined>;
  declare readonly controlPlane: pulumi.Output<Record<string, ControlPlaneHost> | undefined>;
  declare readonly newestBackup: pulumi.Output<NewestBackup | undefined>;

  constructor(name: string, inputs: AsInputs<HealthInputs>, options: pulumi.CustomResourceOptions) {
    const secrets = { ...options, additionalSecretOutputs: ["kubeconfig"] };
    super(shimFor("ClusterHealth"), name, withOutputs("ClusterHealth", inputs), secrets, "kubemend", "ClusterHealth");
  }
}

/** Fires in each `up` in which a node's command is due. Its outputs then stay as they are until the next time. */
export class CommandTrigger extends pulumi.dynamic.Resource {
  /** New at each firing, and empty before the first. */
  declare readonly firing: pulumi.Output<string>;
  declare readonly previousAddress: pulumi.Output<string>;

  constructor(name: string, inputs: AsInputs<TriggerInputs>, options: pulumi.CustomResourceOptions) {
    super(
      shimFor("CommandTrigger"),
      name,
      withOutputs("CommandTrigger", inputs),
      options,
      "kubemend",
      "CommandTrigger",
    );
  }
}
