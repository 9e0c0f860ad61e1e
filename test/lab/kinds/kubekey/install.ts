// Lays hosts out as KubeKey v3 does, with the real kubeadm. `kk` itself does not run.
import { randomBytes } from "node:crypto";
import { parseAllDocuments, stringify } from "yaml";
import type { Cluster } from "../../cluster.ts";
import type { Host } from "../../host.ts";
import type { Release } from "../../release.ts";
import { installWithKubeadm } from "../kubeadm.ts";
import { installEtcd } from "./etcd.ts";
import { startHaproxyPod } from "./haproxy.ts";
import { requirePassword, USER } from "./login.ts";
import { CRI_SOCKET, DOMAIN, prepareNode } from "./node.ts";
import { schedule, writeScript } from "./units.ts";

export const KUBEADM_CONFIG = "/etc/kubernetes/kubeadm-config.yaml";

const ENDPOINT = `${DOMAIN}:6443`;

const nodeRegistration = {
  criSocket: CRI_SOCKET,
  kubeletExtraArgs: [{ name: "cgroup-driver", value: "cgroupfs" }],
};

function clusterSettings(all: Host[]) {
  const listenEverywhere = () => ({ extraArgs: [{ name: "bind-address", value: "0.0.0.0" }] });
  const hosts = all.flatMap(({ name, address }) => [name, `${name}.cluster.local`, address]);
  return {
    clusterName: "cluster.local",
    controlPlaneEndpoint: ENDPOINT,
    apiServer: { ...listenEverywhere(), certSANs: ["kubernetes", "localhost", "127.0.0.1", DOMAIN, ...hosts] },
    controllerManager: listenEverywhere(),
    scheduler: listenEverywhere(),
  };
}

/** What `kubeadm init` was given, in KubeKey's order. */
async function initDocuments(first: Host) {
  const given = parseAllDocuments(await first.readFile("/tmp/kubeadm.yaml"));
  const [init, cluster, kubelet, proxy] = given.map((document) => document.toJS());
  return [cluster, { ...init, certificateKey: undefined, nodeRegistration }, proxy, kubelet];
}

/** Its token and key open nothing, like those of any cluster that is older than a day. */
function joinDocument(host: Host, isMaster: boolean) {
  const token = `${randomBytes(3).toString("hex")}.${randomBytes(8).toString("hex")}`;
  const controlPlane = {
    localAPIEndpoint: { advertiseAddress: host.address, bindPort: 6443 },
    certificateKey: randomBytes(32).toString("hex"),
  };
  return {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "JoinConfiguration",
    discovery: {
      bootstrapToken: { apiServerEndpoint: ENDPOINT, token, unsafeSkipCAVerification: true },
      tlsBootstrapToken: token,
    },
    ...(isMaster && { controlPlane }),
    nodeRegistration,
  };
}

async function finishMaster(master: Host) {
  await master.run(`
    install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config
    install -D -m 600 /etc/kubernetes/admin.conf /home/${USER}/.kube/config
    chown -R ${USER}: /home/${USER}/.kube`);
  await writeScript(master, "k8s-certs-renew.sh", [
    "openssl x509 -checkend $((30 * 86400)) -noout -in /etc/kubernetes/pki/apiserver.crt && exit",
    "/usr/local/bin/kubeadm certs renew all",
    "pkill -x 'kube-apiserver|kube-controller|kube-scheduler'",
    "cp /etc/kubernetes/admin.conf /root/.kube/config",
  ]);
  await schedule(master, "k8s-certs-renew", "k8s-certs-renew.sh", "Mon *-*-* 03:00:00");
}

/** Takes effect at the next boot. */
const pointKubeletsAt = (cluster: Cluster, server: string) =>
  Promise.all(
    cluster.hosts.map((host) => host.run(`sed -i 's|server: .*|server: ${server}|' /etc/kubernetes/kubelet.conf`)),
  );

/** initOS.sh keeps the first master's address for the endpoint, as it does after KubeKey. */
async function switchToHaproxy(cluster: Cluster, masters: Host[], workers: Host[]) {
  const server = "https://127.0.0.1:6443";
  await Promise.all(workers.map((worker) => startHaproxyPod(worker, masters)));
  await pointKubeletsAt(cluster, server);
  const proxy = await cluster.kubectl(["-n=kube-system", "get", "configmap", "kube-proxy", "-o=json"]);
  await cluster.kubectl(["replace", "-f", "-"], { input: proxy.replace(`https://${ENDPOINT}`, server) });
  for (const host of cluster.hosts) await host.run(`sed -i 's/.* ${DOMAIN}$/127.0.0.1 ${DOMAIN}/' /etc/hosts`);
}

export interface Choices {
  /** `etcd.type` in config-sample.yaml. */
  etcd: "kubekey" | "kubeadm";
  haproxy: boolean;
}

export async function installLikeKubekey(cluster: Cluster, release: Release, choices: Choices) {
  const all = cluster.hosts;
  const masters = cluster.kind.hosts.filter((plan) => plan.master).map((plan) => cluster.host(plan.name));
  const workers = all.filter((host) => !masters.includes(host));

  await Promise.all(all.map((host) => requirePassword(host).then(() => prepareNode(host, all))));
  const etcd = choices.etcd === "kubekey" && { etcd: await installEtcd(masters, all) };
  await installWithKubeadm(cluster, release, { ...clusterSettings(all), ...etcd });

  for (const host of all) {
    const documents = host === masters[0] ? await initDocuments(host) : [joinDocument(host, masters.includes(host))];
    await host.writeFile(KUBEADM_CONFIG, documents.map((document) => `---\n${stringify(document)}`).join(""));
  }
  await Promise.all(masters.map(finishMaster));
  await cluster.kubectl(["label", "node", ...workers.map((host) => host.name), "node-role.kubernetes.io/worker="]);
  await (choices.haproxy
    ? switchToHaproxy(cluster, masters, workers)
    : pointKubeletsAt(cluster, `https://${ENDPOINT}`));
}
