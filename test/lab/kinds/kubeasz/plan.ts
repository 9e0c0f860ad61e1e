import type { Cluster } from "../../cluster.ts";
import type { Host } from "../../host.ts";

export const BIN = "/opt/kube/bin";
export const RUNTIME_BIN = `${BIN}/containerd-bin`;
export const SSL = "/etc/kubernetes/ssl";
export const UNITS = "/etc/systemd/system";
/** The installer's folder for the cluster, on the deploy host. */
export const CLUSTER_FOLDER = "/etc/kubeasz/clusters/k8s-01";
export const KUBE_LB_CONF = "/etc/kube-lb/conf/kube-lb.conf";
export const KUBE_LB = `/etc/kube-lb/sbin/kube-lb -c ${KUBE_LB_CONF} -p /etc/kube-lb`;
export const REGISTRY_NAME = "easzlab.io.local";
export const REGISTRY = `${REGISTRY_NAME}:5000`;

/** How an installation differs from kubeasz's templates. */
export interface Quirks {
  /** etcd's settings are variables in /etc/etcd/etcd.conf. */
  etcdConf?: boolean;
  upstream?: string;
  /** The hosts whose kube-lb has no unit. */
  handStarted?: string[];
}

/** Who does what in a cluster that is being installed. */
export function planOf(cluster: Cluster, quirks: Quirks) {
  const hosts = (test) => cluster.kind.hosts.filter(test).map(({ name }) => cluster.host(name));
  const members = hosts((plan) => plan.member);
  return {
    ...quirks,
    deploy: cluster.host(cluster.kind.layout.adminHost!),
    members,
    masters: hosts((plan) => plan.master),
    workers: hosts((plan) => !plan.master && !plan.plain),
    nodes: hosts((plan) => !plan.plain),
    nameOf: (host: Host) => cluster.nodeName(host),
    etcdEndpoints: members.map(({ address }) => `https://${address}:2379`).join(),
  };
}

export type Plan = ReturnType<typeof planOf>;
