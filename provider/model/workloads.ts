// What a pod needs of its cluster: to be admitted, to reach Services, to look up names, and to reach other pods.
import type { Kind } from "../formats/objects/kinds.ts";
import type { AddonName } from "../formats/objects/kubeadm-addons.ts";
import type { Bypass } from "../formats/objects/webhooks.ts";

export type Reading<T> = { readonly value: T } | { readonly error: string };

export function valueIn<T>(reading: Reading<T> | undefined): T | undefined {
  return reading && "value" in reading ? reading.value : undefined;
}

export interface Webhook {
  readonly name: string;
  /** The path of its configuration in the API. */
  readonly path: string;
  /** Its Service as `namespace/name`, or else the host and port of its URL. */
  readonly target: string;
  /** The namespace of its Service, if that exists. */
  readonly namespace?: string;
  /** What could answer it now. Each has a name that a later one does not have. */
  readonly backends: readonly string[];
  /** Of the resources that pods or repairs need, those that it is asked about. */
  readonly resources: readonly string[];
  readonly bypass?: Bypass;
}

/** A write as a server-side dry run. */
export interface DryRun {
  readonly resource: string;
  /** `blocked`: a webhook could not be called. `denied`: something that works has said no. */
  readonly outcome: "admitted" | "blocked" | "denied" | "unknown";
  readonly webhook?: string;
  readonly said: string;
}

export interface Admission {
  /** Those that fail closed, or would if they were not bypassed. */
  readonly webhooks: readonly Webhook[];
  /** None before Kubernetes 1.13. */
  readonly dryRuns: readonly DryRun[];
}

/** One of kubeadm's add-ons, of which something is missing. */
export interface IncompleteAddon {
  readonly name: AddonName;
  readonly missing: readonly Kind[];
  /** Why it is not needed. */
  readonly replacedBy?: string;
}

/** One node's attempt to reach something. */
export interface Call {
  readonly to: "endpoint" | "service" | "dns" | "pod";
  readonly host: string;
  readonly port: number;
  /** For a pod: its name as `namespace/name`, and its node. */
  readonly pod?: { readonly name: string; readonly node: string };
  /** `unclear`: what it got shows neither that it works nor that it does not. `unknown`: the attempt itself failed. */
  readonly outcome: "answered" | "failed" | "unclear" | "unknown";
  readonly said: string;
}

export interface NodeCalls {
  readonly calls: readonly Call[];
  /** `rules`: it has no process, but the kernel still has what it wrote. */
  readonly kubeProxy: "runs" | "rules" | "none";
}

export interface Traffic {
  readonly nodes: Readonly<Record<string, Reading<NodeCalls>>>;
  /** False while a component is down. Only the endpoint is called then, since all else would fail with it. */
  readonly isWhole: boolean;
  /** By address, how many ready pods each Service in kube-system has. */
  readonly systemServices: Readonly<Record<string, number>>;
  /** The namespaces in which a network policy may drop a node's call, or `*`. Read only after a failure. */
  readonly policed: readonly string[];
}

export interface Workloads {
  readonly admission: Reading<Admission>;
  readonly addons: Reading<readonly IncompleteAddon[]>;
  readonly traffic: Reading<Traffic>;
}
