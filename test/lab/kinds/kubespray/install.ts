// Lays hosts out as Kubespray 2.30 does, with the real kubeadm. Its playbooks do not run.
import { stringify } from "yaml";
import type { Cluster } from "../../cluster.ts";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import type { Release } from "../../release.ts";
import { installWithKubeadm } from "../kubeadm.ts";
import { installEtcd } from "./etcd.ts";
import { PKI, prepareNode } from "./node.ts";
import { PROXIES, type Proxy, startProxyPod } from "./proxy.ts";

const SCHEDULER_SETTINGS = "/etc/kubernetes/kubescheduler-config.yaml";

export const DOMAIN = "lb-apiserver.kubernetes.local";

export interface Choices {
  /** `etcd_deployment_type`. */
  etcd: "host" | "kubeadm";
  /** `loadbalancer_apiserver_type`. Without one, the host `lb` is the `loadbalancer_apiserver`. */
  proxy?: Proxy;
}

async function startOutsideBalancer(balancer: Host, masters: Host[]) {
  const { settings, write } = PROXIES.haproxy;
  await balancer.writeFile(settings, write(masters).replace("127.0.0.1:6443", "*:6443"));
  await balancer.run("systemctl enable --now haproxy");
}

/** Its token opens nothing, like that of any cluster that is older than a day. */
function joinConfiguration({ name, address }: Host, endpoint: string, isMaster: boolean) {
  return stringify({
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "JoinConfiguration",
    discovery: { bootstrapToken: { apiServerEndpoint: endpoint, token: "abcdef.0123456789abcdef" } },
    ...(isMaster && { controlPlane: { localAPIEndpoint: { advertiseAddress: address, bindPort: 6443 } } }),
    nodeRegistration: { name },
  });
}

/** Ansible keeps a copy of each file that it edits. This takes effect at the next boot. Only super-admin.conf, cluster-info and kubeadm's settings keep the first master. */
async function switchToLoopback(cluster: Cluster, masters: Host[], workers: Host[], proxy: Proxy) {
  const point = (server: string, files: string) =>
    `sed -i.1.2026-01-01@00:00:00~ 's|server: .*|server: https://${server}:6443|' ${files}`;
  const files = "/etc/kubernetes/{admin,controller-manager,kubelet,scheduler}.conf";
  await Promise.all(workers.map((worker) => startProxyPod(worker, masters, proxy)));
  for (const master of masters) await master.run(point("127.0.0.1", files));
  for (const worker of workers) await worker.run(point("localhost", "/etc/kubernetes/kubelet.conf"));
  const stored = await cluster.kubectl(["-n=kube-system", "get", "configmap", "kube-proxy", "-o=json"]);
  const input = stored.replace(`https://${masters[0].address}:6443`, "https://127.0.0.1:6443");
  await cluster.kubectl(["replace", "-f", "-"], { input });
}

export async function installLikeKubespray(cluster: Cluster, release: Release, { etcd, proxy }: Choices) {
  const hostsThat = (test) => cluster.kind.hosts.filter(test).map(({ name }) => cluster.host(name));
  const masters = hostsThat(({ master }) => master);
  const workers = hostsThat(({ master, plain }) => !master && !plain);
  const [balancer] = hostsThat(({ plain }) => plain);
  const endpoint = `${balancer ? DOMAIN : masters[0].address}:6443`;
  if (balancer) await startOutsideBalancer(balancer, masters);
  const moreHosts = balancer ? [`${balancer.address} ${DOMAIN}`] : [];
  await Promise.all([...masters, ...workers].map((host) => prepareNode(host, moreHosts)));
  const names = [...masters, ...(balancer ? [balancer] : [])].flatMap(({ name, address }) => [name, address]);
  const clientConnection = { kubeconfig: "/etc/kubernetes/scheduler.conf" };
  const scheduling = {
    apiVersion: "kubescheduler.config.k8s.io/v1",
    kind: "KubeSchedulerConfiguration",
    clientConnection,
  };
  for (const master of masters) await master.writeFile(SCHEDULER_SETTINGS, stringify(scheduling));
  const mount = { name: "settings", hostPath: SCHEDULER_SETTINGS, mountPath: SCHEDULER_SETTINGS, readOnly: true };
  const extraArgs = [{ name: "bind-address", value: "::" }];
  await installWithKubeadm(cluster, release, {
    clusterName: "cluster.local",
    controlPlaneEndpoint: endpoint,
    certificatesDir: PKI,
    apiServer: { extraArgs, certSANs: ["localhost", "127.0.0.1", "::1", DOMAIN, ...names] },
    scheduler: { extraArgs: [...extraArgs, { name: "config", value: SCHEDULER_SETTINGS }], extraVolumes: [mount] },
    ...(etcd === "host" && { etcd: await installEtcd(masters) }),
  });
  if (proxy) await switchToLoopback(cluster, masters, workers, proxy);
  const [first, ...others] = masters;
  const given = await first.readFile("/tmp/kubeadm.yaml");
  for (const master of masters) {
    const own = given.replace(/(?<=(advertiseAddress|controlPlaneEndpoint): )[\d.]+/g, master.address);
    await master.writeFile("/etc/kubernetes/kubeadm-config.yaml", own);
    await master.writeFile("/usr/local/bin/k8s-certs-renew.sh", lines("#!/bin/bash", "kubeadm certs renew all"));
    await master.run("install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config");
  }
  for (const host of [...others, ...workers]) {
    const isMaster = others.includes(host);
    const path = `/etc/kubernetes/kubeadm-${isMaster ? "controlplane.yaml" : "client.conf"}`;
    await host.writeFile(path, joinConfiguration(host, endpoint, isMaster));
  }
}
