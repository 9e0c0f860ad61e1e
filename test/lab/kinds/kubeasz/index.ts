import type { Kind, Layout } from "../kind.ts";
import { installAsKubeasz, startKubeLbByHand } from "./install.ts";
import { serveVolume } from "./nfs.ts";
import { SSL, UNITS } from "./plan.ts";
import { bareSystem, programs } from "./software.ts";

const LAYOUT: Layout = {
  apiServer: `${UNITS}/kube-apiserver.service`,
  etcd: `${UNITS}/etcd.service`,
  kubelet: "/etc/kubernetes/kubelet.kubeconfig",
  adminKubeconfig: "/root/.kube/config",
  etcdClient: { cacert: `${SSL}/ca.pem`, cert: `${SSL}/etcd.pem`, key: `${SSL}/etcd-key.pem` },
  // On loopback, kube-lb has the API's port and etcd speaks plain HTTP.
  apiUrl: ({ address }) => `https://${address}:6443`,
  etcdUrl: ({ address }) => `https://${address}:2379`,
};

const MODULES = ["credentials", "deploy-files", "index", "install", "nfs", "node-files", "plan", "registry"];
const shared = { layer: bareSystem, programs, sources: MODULES.map((name) => `kinds/kubeasz/${name}.ts`) };

/** Its master is also deploy host, registry and NFS server, and its owner has strayed from the templates. */
const lone: Kind = {
  ...shared,
  name: "kubeasz",
  hosts: [
    { name: "m1", address: "198.18.1.112", master: true, member: true },
    { name: "w1", address: "198.18.1.113", node: "198.18.1.113" },
    { name: "w2", address: "198.18.1.114", node: "k8s-198-18-1-114" },
  ],
  layout: { ...LAYOUT, adminHost: "m1" },
  startByHand: (cluster) => startKubeLbByHand(cluster.host("w2")),
  async install(cluster) {
    const plan = await installAsKubeasz(cluster, { etcdConf: true, upstream: "kube_apiserver", handStarted: ["w2"] });
    await serveVolume(cluster, plan.deploy, plan.workers);
  },
};

const ha: Kind = {
  ...shared,
  name: "kubeasz-ha",
  hosts: [
    { name: "m1", address: "198.18.1.1", master: true, member: true },
    { name: "m2", address: "198.18.1.2", master: true, member: true },
    { name: "m3", address: "198.18.1.3", master: true, member: true },
    { name: "w1", address: "198.18.1.21" },
    { name: "deploy", address: "198.18.1.10", plain: true },
  ],
  layout: { ...LAYOUT, adminHost: "deploy" },
  install: async (cluster) => void (await installAsKubeasz(cluster)),
};

export const KUBEASZ_KINDS: Kind[] = [lone, ha];
