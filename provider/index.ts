export type {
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
  SshArgs,
} from "./pulumi/args.ts";
export { Cluster, clusterArgsFromStack } from "./pulumi/cluster.ts";
export type { Role } from "./formats/roles.ts";
