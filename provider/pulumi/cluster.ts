import * as pulumi from "@pulumi/pulumi";
import type { NewestBackup } from "../model/newest-backup.ts";
import type { NodeResource, ResourceId } from "../model/resources.ts";
import type { Plan } from "../plan/result.ts";
import type { HookPhase } from "../spec/commands.ts";
import { settingsFromConfig } from "../spec/parse.ts";
import { assertPlatform } from "../spec/platform.ts";
import { projectAround } from "../spec/project.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { checkStackFile } from "../spec/stack-file.ts";
import type { ClusterArgs } from "./args.ts";
import { declareCommand, loadCommandPackage } from "./commands.ts";
import { declareProvider } from "./kubernetes-provider.ts";
import { claimClusterName, claimNodeName } from "./names.ts";
import type { ControlPlaneHost, Repair } from "./outputs.ts";
import { outline, type Outline } from "./plain-args.ts";
import type { Preview } from "./preview.ts";
import { ControlPlaneNode, EtcdMember, NodeAddress, WorkerNode } from "./resources.ts";
import { ClusterHealth, RepairPlan } from "./run-resources.ts";
import { reportUnknowns } from "./unknowns.ts";
import { keepHeapSmall } from "./workarounds/heap.ts";

type NamedOutline = Outline & { readonly name: string };

/** The program is the user's, so its heap is left alone unless the cluster is what fills it. */
const MANY_NODES = 32;

/** A refresh reads these again from the stack. */
const fromStack = new WeakSet<object>();

/** Reads a cluster's settings from the `kubemend:` keys of the stack. They are validated by `Cluster`. */
export function clusterArgsFromStack(): ClusterArgs {
  // An inline program need not run in a project.
  const project = projectAround(process.cwd());
  if (project) checkStackFile(project, pulumi.getStack());
  const args = settingsFromConfig(pulumi.runtime.allConfig());
  fromStack.add(args);
  return args as unknown as ClusterArgs;
}

/** A self-managed Kubernetes cluster, which `pulumi up` brings in line with what is declared. */
export class Cluster extends pulumi.ComponentResource {
  /** What clients dial, as `host:port`. */
  readonly endpoint: pulumi.Output<string>;
  /** `healthy`, `unsound`, `unknown`, or `pending: ` and the hosts that did not answer. */
  readonly health: pulumi.Output<string>;
  /** An administrator's kubeconfig, as a secret. It resolves after the repair. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The masters and etcd hosts by name, as this `up` leaves them. */
  readonly controlPlane: pulumi.Output<Record<string, ControlPlaneHost>>;
  /** The newest backup of etcd that this `up` has found or taken, or `null`. */
  readonly newestBackup: pulumi.Output<NewestBackup | null>;
  /** By node. */
  readonly nodeAddresses: Record<string, NodeAddress> = {};
  /** By node. */
  readonly etcdMembers: Record<string, EtcdMember> = {};
  /** By node. */
  readonly controlPlaneNodes: Record<string, ControlPlaneNode> = {};
  /** By node. */
  readonly workerNodes: Record<string, WorkerNode> = {};
  readonly #name: string;
  readonly #preview: pulumi.Output<Preview>;
  readonly #proof: ClusterHealth;
  #provider?: pulumi.ProviderResource;

  /** `name` must be unique among the program's clusters. */
  constructor(name: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    assertPlatform();
    claimClusterName(name);
    const nodes = outline(args).map((one) => ({ ...one, name: claimNodeName(name, one.node) }));
    if (nodes.length > MANY_NODES) keepHeapSmall();
    // A failure half way through the resources would let the first of them start the repair.
    if (nodes.some(({ moments }) => moments.length > 0)) loadCommandPackage();
    super("kubemend:index:Cluster", name, {}, options);
    this.#name = name;
    if (pulumi.runtime.isDryRun()) void reportUnknowns(name, args, this);
    // One secret among the arguments would hide the whole plan. What is secret is marked again below.
    const preview = pulumi.unsecret(pulumi.output(args)).apply(async (settings) => {
      // As an Output it would make the children depend on their parent, which waits for them.
      const urn = await new Promise<string>((resolve) => this.urn.apply(resolve));
      const urnOf = (id: ResourceId): string => {
        const [kind, node] = id.split("/");
        const own = nodes.find((one) => one.node === node)?.name ?? name;
        return `${urn.slice(0, -`::${name}`.length)}$pulumi-nodejs:dynamic/kubemend:${kind}::${own}`;
      };
      const { previewCluster } = await import("./preview.ts");
      return previewCluster(settings, { name, resource: this, isFromStack: fromStack.has(args), urnOf });
    });
    this.#preview = preview;
    this.endpoint = preview.apply((found) => found.plan.endpoint ?? "");

    // The runner plans again once it starts, and then sees what these commands have supplied.
    const before = nodes.flatMap((node) => this.#declareCommand(node, "before", []));
    const credentials = pulumi.secret(preview.apply((found) => JSON.stringify(found.credentials)));
    const plan = new RepairPlan(
      name,
      { cluster: name, repair: this.#repairOf("RepairPlan"), order: pulumi.secret(preview.order), credentials },
      { parent: this, dependsOn: before },
    );

    const work = nodes.flatMap((node) => {
      const parts = node.kinds.map((kind) => this.#declarePart(kind, node, plan));
      return [...parts, ...this.#declareCommand(node, "after", parts)];
    });

    const inputs = { cluster: name, repair: this.#repairOf("ClusterHealth"), endpoint: this.endpoint };
    const proof = new ClusterHealth(name, inputs, { parent: this, dependsOn: [plan, ...work] });
    this.#proof = proof;

    this.health = preview.apply(({ digest, health }) => (digest ? proof.health.apply(String) : pulumi.output(health)));
    this.kubeconfig = pulumi.secret(
      preview.apply(({ digest, kubeconfig }) => (digest ? proof.kubeconfig.apply(String) : pulumi.output(kubeconfig))),
    );
    // Only the hosts that the repair may change are unknown to its preview.
    this.controlPlane = preview.apply(({ digest, repairs, controlPlane }) => {
      const hosts = Object.entries(controlPlane).map(([node, now]) => {
        const mayChange =
          digest && (now.status !== "healthy" || repairs[`EtcdMember/${node}`] || repairs[`ControlPlaneNode/${node}`]);
        return [
          node,
          mayChange ? proof.controlPlane.apply((after) => after?.[node] ?? now) : pulumi.output(now),
        ] as const;
      });
      return pulumi.output(Object.fromEntries(hosts));
    });
    // Pulumi warns of a stack output that is undefined.
    this.newestBackup = preview
      .apply(({ digest, newestBackup }) => (digest ? proof.newestBackup : pulumi.output(newestBackup)))
      .apply((newest) => newest ?? null);
    const { endpoint, health, kubeconfig, controlPlane, newestBackup } = this;
    this.registerOutputs({ endpoint, health, kubeconfig, controlPlane, newestBackup });
  }

  /** An `@pulumi/kubernetes` provider that is ready after the repair. That package is loaded when this is first read. */
  get provider(): pulumi.ProviderResource {
    return (this.#provider ??= declareProvider(this.#name, this.kubeconfig, { parent: this, dependsOn: this.#proof }));
  }

  #repairOf(id: ResourceId): pulumi.Output<Repair | undefined> {
    return this.#preview.apply(({ repairs }) => repairs[id]);
  }

  #declareCommand(
    { node, name, moments }: NamedOutline,
    moment: HookPhase,
    dependsOn: pulumi.Resource[],
  ): pulumi.Resource[] {
    if (!moments.includes(moment)) return [];
    const slot = { cluster: this.#name, node, moment };
    return [declareCommand(`${name}-${moment}`, slot, this.#preview, { parent: this, dependsOn })];
  }

  #declarePart(kind: NodeResource, { node, name }: NamedOutline, plan: RepairPlan): pulumi.Resource {
    const preview = this.#preview;
    const common = { cluster: this.#name, node, repair: this.#repairOf(`${kind}/${node}`) };
    const options = { parent: this, dependsOn: [plan] };
    const declared = <T>(pick: (spec: Partial<NodeSpec>, plan: Plan) => T): pulumi.Output<T> =>
      preview.apply((found) => pick(found.spec.nodes.find((one) => one.name === node) ?? {}, found.plan));
    const address = declared((spec) => spec.address ?? "");
    switch (kind) {
      case "NodeAddress": {
        const state = declared(({ absent }) => (absent ? "absent" : "present"));
        return (this.nodeAddresses[node] = new NodeAddress(name, { ...common, address, state }, options));
      }
      case "EtcdMember": {
        const peerUrl = declared((_, { peerUrls }) => peerUrls?.[node] ?? "");
        return (this.etcdMembers[node] = new EtcdMember(name, { ...common, peerUrl }, options));
      }
      case "ControlPlaneNode": {
        const advertiseAddress = declared((_, { advertiseAddresses }) => advertiseAddresses?.[node] ?? "");
        const facts = { advertiseAddress, endpoint: this.endpoint, hostKey: declared(({ login }) => login?.hostKey) };
        return (this.controlPlaneNodes[node] = new ControlPlaneNode(name, { ...common, ...facts }, options));
      }
      case "WorkerNode":
        return (this.workerNodes[node] = new WorkerNode(name, { ...common, address }, options));
    }
  }
}
