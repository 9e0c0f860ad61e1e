import { randomBytes } from "node:crypto";
import { stringify } from "yaml";
import { installDns } from "../addons.ts";
import type { Cluster } from "../cluster.ts";
import { lines } from "../files.ts";
import { podNetworkOf, SERVICE_NETWORK } from "../pod-network.ts";
import type { Release } from "../release.ts";
import { IMAGE_REPOSITORY } from "../system.ts";
import type { Layout } from "./kind.ts";

export const KUBEADM_LAYOUT: Layout = {
  apiServer: "/etc/kubernetes/manifests/kube-apiserver.yaml",
  etcd: "/etc/kubernetes/manifests/etcd.yaml",
  kubelet: "/etc/kubernetes/kubelet.conf",
  adminKubeconfig: "/etc/kubernetes/admin.conf",
  etcdClient: {
    cacert: "/etc/kubernetes/pki/etcd/ca.crt",
    cert: "/etc/kubernetes/pki/etcd/healthcheck-client.crt",
    key: "/etc/kubernetes/pki/etcd/healthcheck-client.key",
  },
};

// What a kubelet needs in order to run nested, on a disk and with swap that are not its own.
const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  cgroupDriver: "cgroupfs",
  failSwapOn: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
};

// Zeros keep kube-proxy from setting the machine's connection tracking.
const KUBE_PROXY = {
  apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
  kind: "KubeProxyConfiguration",
  conntrack: { maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
};

export const speaksV1beta4 = ({ version }: Release) => Number(version.split(".")[1]) >= 31;

function initConfiguration(release: Release, advertiseAddress: string, certificateKey: string, settings: object) {
  const apiVersion = `kubeadm.k8s.io/${speaksV1beta4(release) ? "v1beta4" : "v1beta2"}`;
  const init = { apiVersion, kind: "InitConfiguration", localAPIEndpoint: { advertiseAddress }, certificateKey };
  const cluster = {
    apiVersion,
    kind: "ClusterConfiguration",
    kubernetesVersion: release.version,
    imageRepository: IMAGE_REPOSITORY,
    networking: { serviceSubnet: SERVICE_NETWORK },
    etcd: { local: { imageTag: release.etcdTag } },
    ...settings,
  };
  const proxy = { ...KUBE_PROXY, clusterCIDR: podNetworkOf(advertiseAddress) };
  return [init, cluster, KUBELET, proxy].map((document) => stringify(document)).join("---\n");
}

/** Runs `kubeadm init` on the first master and joins the other nodes. `settings` go into the ClusterConfiguration. */
export async function installWithKubeadm(cluster: Cluster, release: Release, settings: object = {}) {
  const plans = cluster.kind.hosts.filter((plan) => !plan.plain);
  for (const { name, address } of plans.filter((plan) => plan.nodeIp)) {
    await cluster.host(name).writeFile("/etc/default/kubelet", lines(`KUBELET_EXTRA_ARGS=--node-ip=${address}`));
  }
  const [first, ...masters] = plans.filter((plan) => plan.master).map((plan) => cluster.host(plan.name));
  const workers = plans.filter((plan) => !plan.master).map((plan) => cluster.host(plan.name));

  // Preflight would judge the machine's kernel and, in old versions, ask for crictl.
  const key = randomBytes(32).toString("hex");
  await first.writeFile("/tmp/kubeadm.yaml", initConfiguration(release, first.address, key, settings));
  await first.run("kubeadm init --config /tmp/kubeadm.yaml --upload-certs --skip-phases=preflight,addon/coredns");
  const join = `${(await first.run("kubeadm token create --print-join-command")).trim()} --skip-phases=preflight`;

  const joinMasters = async () => {
    for (const host of masters) {
      await host.run(`${join} --control-plane --certificate-key ${key} --apiserver-advertise-address ${host.address}`);
    }
  };
  await Promise.all([joinMasters(), ...workers.map((host) => host.run(join))]);
  await first.run("install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config");
  await installDns(cluster, release.dnsImage);
}
