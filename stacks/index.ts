import { Cluster, clusterArgsFromStack } from "kubemend";

export const { endpoint, health, kubeconfig } = new Cluster("cluster", clusterArgsFromStack());
