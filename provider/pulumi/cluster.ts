import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import type { NodeResource, ResourceId } from "../model/resources.ts";
import { describeSteps } from "../plan/print.ts";
import type { HookPhase } from "../spec/commands.ts";
import { settingsFromConfig } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { checkStackFile } from "../spec/stack-file.ts";
import type { ClusterArgs } from "./args.ts";
import { declareCommand, loadCommandPackage } from "./commands.ts";
import { declareProvider } from "./kubernetes-provider.ts";
import { claimClusterName, claimNodeName } from "./names.ts";
import { type Outline, outline } from "./plain-args.ts";
import type { Preview } from "./preview.ts";
import { ClusterHealth, NodePart, RepairPlan, wakeProvider } from "./resources.ts";
import { reportUnknowns } from "./unknowns.ts";

type NamedOutline = Outline & { readonly name: string };

/** Reads a cluster's settings from the `kubemend:` keys of the stack. They are validated by `Cluster`. */
export function clusterArgsFromStack(): ClusterArgs {
  checkStackFile(findProject(), pulumi.getStack());
  return settingsFromConfig(pulumi.runtime.allConfig()) as unknown as ClusterArgs;
}

/** A self-managed Kubernetes cluster, which `pulumi up` brings in line with what is declared. */
export class Cluster extends pulumi.ComponentResource {
  /** What clients dial, as `host:port`. */
  readonly endpoint: pulumi.Output<string>;
  /** `healthy`, `unsound`, `unknown`, or `pending: ` and the hosts that did not answer. */
  readonly health: pulumi.Output<string>;
  /** An administrator's kubeconfig, as a secret. It resolves after the repair. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly #name: string;
  readonly #preview: pulumi.Output<Preview>;
  readonly #proof: ClusterHealth;
  #provider?: pulumi.ProviderResource;

  /** `name` must be unique among the program's clusters. */
  constructor(name: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    claimClusterName(name);
    const nodes = outline(args).map((one) => ({ ...one, name: claimNodeName(name, one.node) }));
    // A failure half way through the resources would let the first of them start the repair.
    if (nodes.some(({ moments }) => moments.length > 0)) loadCommandPackage();
    super("kubemend:index:Cluster", name, {}, options);
    this.#name = name;
    wakeProvider();
    // Most of kubemend loads only now, while the provider starts.
    const loading = setImmediate().then(() => import("./preview.ts"));
    if (pulumi.runtime.isDryRun()) void reportUnknowns(name, args, this);
    // One secret among the arguments would hide the whole plan. What is secret is marked again below.
    const preview = pulumi
      .unsecret(pulumi.output(args))
      .apply(async (settings) => (await loading).previewCluster(name, settings, this));
    this.#preview = preview;

    // The runner plans again once it starts, and then sees what these commands have supplied.
    const before = nodes.flatMap((node) => this.#declareCommand(node, "before", []));
    const credentials = pulumi.secret(preview.apply((found) => JSON.stringify(found.credentials)));
    const plan = new RepairPlan(
      name,
      { cluster: name, steps: preview.digest, order: preview.order, credentials },
      { parent: this, dependsOn: before },
    );

    const work = nodes.flatMap((node) => {
      const parts = node.kinds.map((kind) => this.#declarePart(kind, node, plan));
      return [...parts, ...this.#declareCommand(node, "after", parts)];
    });

    this.endpoint = preview.apply((found) => found.plan.endpoint ?? "");
    const inputs = { cluster: name, steps: preview.digest, endpoint: this.endpoint };
    const proof = new ClusterHealth(name, inputs, { parent: this, dependsOn: [plan, ...work] });
    this.#proof = proof;

    this.health = preview.apply(({ digest, health }) => (digest ? proof.health.apply(String) : pulumi.output(health)));
    this.kubeconfig = pulumi.secret(
      preview.apply(({ digest, kubeconfig }) => (digest ? proof.kubeconfig.apply(String) : pulumi.output(kubeconfig))),
    );
    this.registerOutputs({ endpoint: this.endpoint, health: this.health, kubeconfig: this.kubeconfig });
  }

  /** An `@pulumi/kubernetes` provider that is ready after the repair. That package is loaded when this is first read. */
  get provider(): pulumi.ProviderResource {
    return (this.#provider ??= declareProvider(this.#name, this.kubeconfig, { parent: this, dependsOn: this.#proof }));
  }

  #declareCommand({ node, name, moments }: NamedOutline, moment: HookPhase, dependsOn: NodePart[]): pulumi.Resource[] {
    if (!moments.includes(moment)) return [];
    const slot = { cluster: this.#name, node, moment };
    return [declareCommand(`${name}-${moment}`, slot, this.#preview, { parent: this, dependsOn })];
  }

  #declarePart(kind: NodeResource, { node, name }: NamedOutline, plan: RepairPlan): NodePart {
    const id: ResourceId = `${kind}/${node}`;
    const preview = this.#preview;
    const declared = preview.apply(({ spec }) => spec.nodes.find((one) => one.name === node));
    const inputs = {
      cluster: this.#name,
      node,
      address: declared.apply((found) => found?.address ?? ""),
      ...(kind === "NodeAddress" && { state: declared.apply((found) => (found?.absent ? "absent" : "present")) }),
      steps: preview.apply(({ plan, digest }) => (describeSteps(plan, id).length > 0 ? digest : "")),
      rejoin: preview.apply(({ plan, digest }) => (plan.replaced.includes(id) ? digest : "")),
    };
    return new NodePart(kind, name, inputs, { parent: this, dependsOn: [plan] });
  }
}
