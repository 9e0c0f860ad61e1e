import type { NodeSpec } from "../spec/spec.ts";
import type { HostPart } from "./component.ts";

export type NodeResource = "NodeAddress" | "EtcdMember" | "ControlPlaneNode" | "WorkerNode";

export type ResourceId = "RepairPlan" | "ClusterHealth" | `${NodeResource}/${string}`;

/** Names and roles alone decide which resources exist. A master's kubelet belongs to its ControlPlaneNode. */
export function resourcesOf({ roles }: Pick<NodeSpec, "roles">): NodeResource[] {
  const master = roles.includes("control-plane");
  return [
    "NodeAddress",
    ...(roles.includes("etcd") ? (["EtcdMember"] as const) : []),
    ...(master ? (["ControlPlaneNode"] as const) : roles.includes("worker") ? (["WorkerNode"] as const) : []),
  ];
}

const OWNERS: Record<HostPart, readonly NodeResource[]> = {
  host: [],
  etcd: ["EtcdMember"],
  "control-plane": ["ControlPlaneNode"],
  kubelet: ["ControlPlaneNode", "WorkerNode"],
};

/** The steps for a role that a node no longer has are shown under its NodeAddress, which every listed node keeps. */
export function ownerOf(node: Pick<NodeSpec, "name" | "roles">, part: HostPart): ResourceId {
  return `${resourcesOf(node).find((kind) => OWNERS[part].includes(kind)) ?? "NodeAddress"}/${node.name}`;
}
