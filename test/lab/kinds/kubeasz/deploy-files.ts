// What kubeasz keeps on the deploy host, besides the certificates.
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { SERVICE_NETWORK } from "../../pod-network.ts";
import { kubeconfig, kubeletKubeconfig } from "./credentials.ts";
import { NFS_EXPORT } from "./nfs.ts";
import { SANDBOX_IMAGE } from "./node-files.ts";
import { BIN, CLUSTER_FOLDER, type Plan, REGISTRY, REGISTRY_NAME, SSL } from "./plan.ts";

function inventory({ members, masters, workers, nameOf }: Plan) {
  // A Node whose name is made from its address has none in the inventory.
  const line = (host: Host) => host.address + (nameOf(host) === host.name ? ` k8s_nodename='${host.name}'` : "");
  return lines(
    ["# An odd number of members.", "[etcd]", ...members.map(({ address }) => address), ""],
    ["[kube_master]", ...masters.map(line), "", "[kube_node]", ...workers.map(line), ""],
    ["[harbor]", "#192.0.2.8 NEW_INSTALL=false", "", "[ex_lb]", "", "[chrony]", ""],
    ["[all:vars]", `SECURE_PORT="6443"`, `CONTAINER_RUNTIME="containerd"`, `CLUSTER_NETWORK="calico"`],
    [`PROXY_MODE="iptables"`, `SERVICE_CIDR="${SERVICE_NETWORK}"`, `bin_dir="${BIN}"`, `base_dir="/etc/kubeasz"`],
    [`cluster_dir="{{ base_dir }}/clusters/k8s-01"`, `ca_dir="${SSL}"`, "k8s_nodename=''"],
  );
}

const settings = ({ deploy }: Plan) =>
  lines(
    ["# 证书有效期", `CA_EXPIRY: "876000h"`, `CERT_EXPIRY: "438000h"`, "CHANGE_CA: false", ""],
    `K8S_NODENAME: "{{ k8s_nodename or 'k8s-' ~ inventory_hostname | replace('.', '-') }}"`,
    [`ETCD_DATA_DIR: "/var/lib/etcd"`, "INSECURE_REG:", `  - "http://${REGISTRY}"`, ""],
    ["MASTER_CERT_HOSTS:", `  - "k8s.easzlab.io"`, ""],
    `IP_AUTODETECTION_METHOD: "can-reach={{ groups['kube_master'][0] }}"`,
    [`nfs_provisioner_install: "yes"`, `nfs_server: "${deploy.address}"`, `nfs_path: "${NFS_EXPORT}"`],
  );

const documents = (...objects: object[]) => objects.map((one) => stringify(one, { lineWidth: 0 })).join("---\n");

/** A stand-in for an add-on's workload. It has the add-on's addresses, and no pod. */
function workload(kind: string, name: string, env: Record<string, string>, spec: object, pod: object) {
  const container = { name, image: SANDBOX_IMAGE, env: Object.entries(env).map(([name, value]) => ({ name, value })) };
  const template = { metadata: { labels: { "k8s-app": name } }, spec: { containers: [container], ...pod } };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name, namespace: "kube-system" },
    spec: { selector: { matchLabels: { "k8s-app": name } }, template, ...spec },
  };
}

function calicoManifest({ etcdEndpoints, masters: [first] }: Plan) {
  const network = { name: "k8s-pod-network", plugins: [{ type: "calico", etcd_endpoints: etcdEndpoints }] };
  const data = { etcd_endpoints: etcdEndpoints, cni_network_config: JSON.stringify(network, null, 2) };
  const metadata = { name: "calico-config", namespace: "kube-system" };
  const env = { IP_AUTODETECTION_METHOD: `can-reach=${first.address}` };
  return documents(
    { kind: "ConfigMap", apiVersion: "v1", metadata, data },
    workload("DaemonSet", "calico-node", env, {}, { nodeSelector: { "runs-calico": "here" } }),
  );
}

function provisionerManifest({ deploy: { address } }: Plan) {
  const volumes = [{ name: "export", nfs: { server: address, path: NFS_EXPORT } }];
  return documents(
    workload("Deployment", "nfs-client-provisioner", { NFS_SERVER: address }, { replicas: 0 }, { volumes }),
  );
}

export function deployFiles(plan: Plan) {
  const [{ address }] = plan.masters;
  const admin = kubeconfig(plan, "admin", address, "admin");
  const kept = [
    ["hosts", inventory(plan)],
    ["config.yml", settings(plan)],
    ["yml/calico.yaml", calicoManifest(plan)],
    ["yml/nfs-provisioner/nfs-provisioner.yaml", provisionerManifest(plan)],
    ["kubectl.kubeconfig", admin],
    ...plan.masters.map((host) => [
      `${plan.nameOf(host)}-kubectl.kubeconfig`,
      kubeconfig(plan, "admin", host.address, "admin"),
    ]),
    ...["kube-proxy", "kube-scheduler", "kube-controller-manager"].map((name) => [
      `${name}.kubeconfig`,
      kubeconfig(plan, name, address),
    ]),
    ...plan.nodes.map((host) => [`${plan.nameOf(host)}-kubelet.kubeconfig`, kubeletKubeconfig(plan, host)]),
  ];
  return {
    ...Object.fromEntries(kept.map(([name, text]) => [`${CLUSTER_FOLDER}/${name}`, text])),
    "/etc/kubeasz/ezctl": lines("#!/bin/sh", "echo 'A stand-in: the lab has no Ansible.' >&2", "exit 1"),
    "/etc/hosts": lines("127.0.0.1 localhost", `127.0.0.1    ${REGISTRY_NAME}`),
    "/root/.kube/config": admin,
  };
}
