import * as pulumi from "@pulumi/pulumi";
import { resourcesOf } from "../plan/owner.ts";
import { describeSteps } from "../plan/print.ts";
import type { NodeResource, ResourceId } from "../plan/step.ts";
import { settingsFromConfig } from "../spec/parse.ts";
import type { ClusterArgs, NodeArgs } from "./args.ts";
import { type Preview, previewCluster } from "./preview.ts";
import { ClusterHealth, NodePart, RepairPlan } from "./resources.ts";

/** Reads a cluster's settings from the `kubemend:` keys of the stack. They are validated by `Cluster`. */
export function clusterArgsFromStack(): ClusterArgs {
  return settingsFromConfig(pulumi.runtime.allConfig()) as unknown as ClusterArgs;
}

/** The settings have not been validated yet, so a node's entry may be anything. */
function kindsOf(node: NodeArgs | null): NodeResource[] {
  return resourcesOf({ roles: Array.isArray(node?.roles) && node.state !== "absent" ? node.roles : [] });
}

/** A self-managed Kubernetes cluster, which `pulumi up` brings in line with what is declared. */
export class Cluster extends pulumi.ComponentResource {
  /** What clients dial, as `host:port`. */
  readonly endpoint: pulumi.Output<string>;
  /** `healthy`, or `pending: ` and the hosts that did not answer. */
  readonly health: pulumi.Output<string>;
  /** An administrator's kubeconfig, as a secret. It resolves after the repair. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly #name: string;
  readonly #preview: pulumi.Output<Preview>;

  constructor(name: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    super("kubemend:index:Cluster", name, {}, options);
    this.#name = name;
    // One secret among the arguments would hide the whole plan. What is secret is marked again below.
    const preview = pulumi.unsecret(pulumi.output(args)).apply((settings) => previewCluster(settings, this));
    this.#preview = preview;

    const credentials = pulumi.secret(preview.apply((found) => JSON.stringify(found.credentials)));
    const plan = new RepairPlan(
      name,
      { cluster: name, steps: preview.digest, order: preview.order, credentials },
      { parent: this },
    );

    const parts = Object.entries(args.nodes ?? {}).flatMap(([node, declared]) =>
      kindsOf(declared).map((kind) => this.#declarePart(kind, node, plan)),
    );

    this.endpoint = preview.apply((found) => found.plan.endpoint ?? "");
    const inputs = { cluster: name, steps: preview.digest, endpoint: this.endpoint };
    const proof = new ClusterHealth(name, inputs, { parent: this, dependsOn: [plan, ...parts] });

    this.health = preview.apply(({ digest }) => (digest ? proof.health.apply(String) : pulumi.output("healthy")));
    this.kubeconfig = pulumi.secret(
      preview.apply(({ digest, kubeconfig }) => (digest ? proof.kubeconfig.apply(String) : pulumi.output(kubeconfig))),
    );
    this.registerOutputs({ endpoint: this.endpoint, health: this.health, kubeconfig: this.kubeconfig });
  }

  #declarePart(kind: NodeResource, node: string, plan: RepairPlan): NodePart {
    const id: ResourceId = `${kind}/${node}`;
    const preview = this.#preview;
    const declared = preview.apply(({ spec }) => spec.nodes.find(({ name }) => name === node));
    const inputs = {
      cluster: this.#name,
      node,
      address: declared.apply((found) => found?.address ?? ""),
      ...(kind === "NodeAddress" && { state: declared.apply((found) => (found?.absent ? "absent" : "present")) }),
      steps: preview.apply(({ plan, digest }) => (describeSteps(plan, id).length > 0 ? digest : "")),
      rejoin: preview.apply(({ plan, digest }) => (plan.replaced.includes(id) ? digest : "")),
    };
    return new NodePart(kind, `${this.#name}-${node}`, inputs, { parent: this, dependsOn: [plan] });
  }
}
