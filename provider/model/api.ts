import type { ConfigMap } from "../formats/objects/kinds.ts";
import type { ComponentName } from "./component.ts";

export interface NodeState {
  readonly name: string;
  readonly addresses: readonly string[];
  readonly ready: boolean;
  readonly master: boolean;
  readonly unschedulable?: boolean;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly string[];
  readonly createdAt?: number;
  /** Only the one that kubeadm sets, and needs for an upgrade. */
  readonly annotations?: Readonly<Record<string, string>>;
  /** The message of its Ready condition. */
  readonly readiness?: string;
}

export interface Leader {
  readonly component: ComponentName;
  readonly hostname: string;
  readonly renewedAt: number;
  readonly leaseDurationSeconds?: number;
}

export interface PodAtRisk {
  readonly node: string;
  /** As `namespace/name`. */
  readonly name: string;
  readonly uid: string;
  /** Nothing makes it again. */
  readonly unmanaged: boolean;
  /** The volumes whose data goes with it. */
  readonly volumes: readonly string[];
}

export interface ApiState {
  /** The master that was asked. */
  readonly server: string;
  /** What a drain would destroy, on the nodes that may be drained. */
  readonly podsAtRisk?: readonly PodAtRisk[];
  readonly version: string;
  readonly nodes: readonly NodeState[];
  /** Only those that renew their lease. */
  readonly leaders: readonly Leader[];
  readonly configMaps: readonly ConfigMap[];
  readonly servingRequests?: ServingRequests;
  /** Disruption budgets that allow no eviction now, with the nodes whose pods they cover. */
  readonly exhaustedBudgets: readonly { readonly name: string; readonly nodes: readonly string[] }[];
}

/** A kubelet's request for a serving certificate, which Kubernetes never approves by itself. */
export interface ServingRequest {
  readonly node: string;
  readonly name: string;
}

export interface ServingRequests {
  /** Of the kubelets that the API server cannot talk to meanwhile. */
  readonly blocking: readonly ServingRequest[];
  /** Why they could not be read. */
  readonly fault?: string;
}

export function approvalCommand(requests: readonly ServingRequest[]): string {
  return `kubectl certificate approve ${requests.map(({ name }) => name).join(" ")}`;
}
