import { Cluster, clusterArgsFromStack } from "kubemend";

export const { controlPlane, endpoint, health, kubeconfig, newestBackup } = new Cluster(
  "cluster",
  clusterArgsFromStack(),
);
