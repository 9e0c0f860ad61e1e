import * as pulumi from "@pulumi/pulumi";
import type { Input, Output } from "@pulumi/pulumi";
import { withOutputs } from "./inputs.ts";
import type { Repair, Status } from "./outputs.ts";
import { shimFor } from "./workarounds/shim.ts";

/** What all of a node's resources are given. `Cluster` makes them, from its arguments and from what it has found. */
export interface NodeResourceArgs {
  /** The name of the `Cluster`. */
  cluster: string;
  /** The node's name. */
  node: string;
  /** Present while the resource has steps. */
  repair?: Input<Repair | undefined>;
}

/** The inputs of a `NodeAddress`. */
export interface NodeAddressArgs extends NodeResourceArgs {
  /** Where the host is declared to be. */
  address: Input<string>;
  /** Whether it is to stay in the cluster. */
  state: Input<"present" | "absent">;
}

/** The inputs of an `EtcdMember`. */
export interface EtcdMemberArgs extends NodeResourceArgs {
  /** Where the other members are to reach it. */
  peerUrl: Input<string>;
}

/** The inputs of a `ControlPlaneNode`. */
export interface ControlPlaneNodeArgs extends NodeResourceArgs {
  /** The address that its API server is to advertise. */
  advertiseAddress: Input<string>;
  /** What clients are to dial, as `host:port`. */
  endpoint: Input<string>;
  /** Its host's SSH key, if that is declared. A reinstalled host has another. */
  hostKey?: Input<string | undefined>;
}

/** The inputs of a `WorkerNode`. */
export interface WorkerNodeArgs extends NodeResourceArgs {
  /** The address that its Node is to report. */
  address: Input<string>;
}

/** A host's address, and the files of its own that name addresses. It is never replaced. */
export class NodeAddress extends pulumi.dynamic.Resource {
  /** Where the host is declared to be. */
  declare readonly address: Output<string>;
  /** Where it was before its last move. */
  declare readonly previousAddress: Output<string | undefined>;
  /** `healthy` if the host could be read, and otherwise `unknown`. */
  declare readonly status: Output<Status>;

  /** For `Cluster` to call. */
  constructor(name: string, args: NodeAddressArgs, options?: pulumi.CustomResourceOptions) {
    super(shimFor("NodeAddress"), name, withOutputs("NodeAddress", args), options, "kubemend", "NodeAddress");
  }
}

/** A member of etcd. It is replaced when it is removed and joins again, with another id. */
export class EtcdMember extends pulumi.dynamic.Resource {
  /** In hexadecimal, as `etcdctl member list` shows it. */
  declare readonly memberId: Output<string | undefined>;
  /** The id of its cluster, which a restore or a rebuild changes. */
  declare readonly clusterId: Output<string | undefined>;
  /** Where the other members reach it. */
  declare readonly peerUrl: Output<string>;
  /** The version of etcd. */
  declare readonly version: Output<string | undefined>;
  /** The day on which its first certificate expires. */
  declare readonly certificatesExpire: Output<string | undefined>;
  /** `healthy` if it answers a quorum read. */
  declare readonly status: Output<Status>;

  /** For `Cluster` to call. */
  constructor(name: string, args: EtcdMemberArgs, options?: pulumi.CustomResourceOptions) {
    super(shimFor("EtcdMember"), name, withOutputs("EtcdMember", args), options, "kubemend", "EtcdMember");
  }
}

/** A master's API server, controller manager, scheduler and kubelet. It is replaced when its host is set up again. */
export class ControlPlaneNode extends pulumi.dynamic.Resource {
  /** The address that its API server advertises. */
  declare readonly advertiseAddress: Output<string>;
  /** The version of its API server. */
  declare readonly version: Output<string | undefined>;
  /** The day on which the first certificate of its control plane expires. */
  declare readonly certificatesExpire: Output<string | undefined>;
  /** `healthy` if its API server is ready. */
  declare readonly status: Output<Status>;

  /** For `Cluster` to call. */
  constructor(name: string, args: ControlPlaneNodeArgs, options?: pulumi.CustomResourceOptions) {
    super(
      shimFor("ControlPlaneNode"),
      name,
      withOutputs("ControlPlaneNode", args),
      options,
      "kubemend",
      "ControlPlaneNode",
    );
  }
}

/** A worker's kubelet and Node. It is replaced when its host is set up again. */
export class WorkerNode extends pulumi.dynamic.Resource {
  /** The version of its kubelet. */
  declare readonly version: Output<string | undefined>;

  /** For `Cluster` to call. */
  constructor(name: string, args: WorkerNodeArgs, options?: pulumi.CustomResourceOptions) {
    super(shimFor("WorkerNode"), name, withOutputs("WorkerNode", args), options, "kubemend", "WorkerNode");
  }
}
