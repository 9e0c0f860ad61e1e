import { Cluster, clusterArgsFromStack } from "kubemend";

export const { controlPlane, endpoint, health, kubeconfig } = new Cluster("cluster", clusterArgsFromStack());
