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
} from "./resources/args.ts";
export { Cluster, clusterArgsFromStack } from "./resources/cluster.ts";
export type { Role } from "./spec/spec.ts";
