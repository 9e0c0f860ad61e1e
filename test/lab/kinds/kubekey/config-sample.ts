import { lines } from "../../files.ts";
import type { Lab } from "../../lab.ts";
import { PASSWORD, USER } from "./login.ts";
import { DOMAIN } from "./node.ts";

/** The file from which KubeKey would have built the lab's kind, with the hosts where they are now. */
export function configSample(lab: Lab) {
  const ownEtcd = lab.kind.name === "kubekey";
  const login = `user: ${USER}, password: '${PASSWORD.replaceAll("'", "''")}'`;
  const hosts = lab.kind.hosts.map(({ name }) => {
    const { address } = lab.host(name);
    return `  - {name: ${name}, address: ${address}, internalAddress: ${address}, ${login}}`;
  });
  return lines(
    ["# 生产集群: ask before you change this.", "apiVersion: kubekey.kubesphere.io/v1alpha2", "kind: Cluster"],
    ["metadata:", "  name: sample", "spec:", "  hosts:", `${hosts[0]} # the first master`, ...hosts.slice(1)],
    ["  roleGroups:", "    etcd:", "    - m[1:3]", "    control-plane:", "    - m1", "    - m[2:3] # rack B"],
    ["    worker:", "    - w1", "  controlPlaneEndpoint:", "    ## A balancer on each worker"],
    [`    ${ownEtcd ? "" : "# "}internalLoadbalancer: haproxy`, "", `    domain: ${DOMAIN}`],
    [`    address: ""`, "    port: 6443"],
    ["  kubernetes:", "    clusterName: cluster.local", "    autoRenewCerts: true", "    containerManager: containerd"],
    ["  etcd:", `    type: ${ownEtcd ? "kubekey" : "kubeadm"}`],
    ["  network:", "    plugin: none", "    kubeServiceCIDR: 198.19.128.0/24", "  addons: []", ""],
    ["---", "apiVersion: installer.kubesphere.io/v1alpha1", "kind: ClusterConfiguration"],
    ["metadata:", "  name: ks-installer", "  namespace: kubesphere-system"],
    ["spec:", "  etcd:", "    monitoring: false", "    endpointIps: localhost # not the cluster's etcd section"],
  );
}
