export type { ClusterArgs, JumpArgs, NodeArgs, SshArgs } from "./resources/args.ts";
export { Cluster, clusterArgsFromStack } from "./resources/cluster.ts";
export type { Role } from "./spec/spec.ts";
