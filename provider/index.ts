export type {
  BackupsArgs,
  ClusterArgs,
  ClusterNetworkArgs,
  CommandArgs,
  InventoryArgs,
  JumpArgs,
  LoginArgs,
  NetworkArgs,
  NodeArgs,
  ReservationArgs,
  RestoreArgs,
  RestoreObjectsArgs,
  SshArgs,
} from "./pulumi/args.ts";
export { Cluster, clusterArgsFromStack } from "./pulumi/cluster.ts";
export type { Role } from "./formats/roles.ts";
export type { NewestBackup } from "./model/newest-backup.ts";
export type { ControlPlaneHost, Repair, Status } from "./pulumi/outputs.ts";
export { ControlPlaneNode, EtcdMember, NodeAddress, WorkerNode } from "./pulumi/resources.ts";
export type {
  ControlPlaneNodeArgs,
  EtcdMemberArgs,
  NodeAddressArgs,
  NodeResourceArgs,
  WorkerNodeArgs,
} from "./pulumi/resources.ts";
