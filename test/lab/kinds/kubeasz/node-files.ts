// What kubeasz writes on a host, by role.
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { SERVICE_NETWORK } from "../../pod-network.ts";
import { IMAGE_REPOSITORY } from "../../system.ts";
import { issued, kubeconfig, kubeletKubeconfig } from "./credentials.ts";
import { BIN, KUBE_LB, KUBE_LB_CONF, type Plan, REGISTRY, REGISTRY_NAME, RUNTIME_BIN, SSL, UNITS } from "./plan.ts";

export const SANDBOX_IMAGE = `${REGISTRY}/easzlab/pause:3.10`;
export const ULIMITS = "/etc/systemd/system.conf.d/30-k8s-ulimits.conf";

type Flags = Record<string, string | number | boolean>;

function start(program: string, flags: Flags = {}) {
  const words = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  return `ExecStart=${[`${BIN}/${program}`, ...words].join(" \\\n  ")}`;
}

function unit(name: string, settings: string[], restartSeconds = 5) {
  const text = lines(
    ["[Unit]", `Description=${name}`, "After=network.target", ""],
    ["[Service]", ...settings, "Restart=always", `RestartSec=${restartSeconds}`, ""],
    ["[Install]", "WantedBy=multi-user.target"],
  );
  return { [`${UNITS}/${name}.service`]: text };
}

const copies = (plan: Plan, folder: string, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [`${folder}/${name}`, issued(plan, name)]));

export function etcdFiles(plan: Plan, { address }: Host) {
  const flags = {
    name: `etcd-${address}`,
    "cert-file": `${SSL}/etcd.pem`,
    "key-file": `${SSL}/etcd-key.pem`,
    "peer-cert-file": `${SSL}/etcd.pem`,
    "peer-key-file": `${SSL}/etcd-key.pem`,
    "trusted-ca-file": `${SSL}/ca.pem`,
    "peer-trusted-ca-file": `${SSL}/ca.pem`,
    "initial-advertise-peer-urls": `https://${address}:2380`,
    "listen-peer-urls": `https://${address}:2380`,
    "listen-client-urls": `https://${address}:2379,http://127.0.0.1:2379`,
    "advertise-client-urls": `https://${address}:2379`,
    "initial-cluster-token": "etcd-cluster-0",
    "initial-cluster": plan.members.map((host) => `etcd-${host.address}=https://${host.address}:2380`).join(),
    "initial-cluster-state": "new",
    "data-dir": "/var/lib/etcd",
    "wal-dir": "",
    "auto-compaction-retention": 1,
    "auto-compaction-mode": "periodic",
  };
  const variables = Object.entries(flags).map(([name, value]) => {
    return `ETCD_${name.toUpperCase().replaceAll("-", "_")}="${value}"`;
  });
  const command = plan.etcdConf ? ["EnvironmentFile=-/etc/etcd/etcd.conf", start("etcd")] : [start("etcd", flags)];
  return {
    ...copies(plan, SSL, "ca.pem", "etcd.pem", "etcd-key.pem"),
    ...unit("etcd", ["Type=notify", "WorkingDirectory=/var/lib/etcd", ...command], 15),
    ...(plan.etcdConf && { "/etc/etcd/etcd.conf": lines(variables) }),
  };
}

export function masterFiles(plan: Plan, { address }: Host) {
  const apiServer = start("kube-apiserver", {
    "allow-privileged": true,
    "anonymous-auth": false,
    "api-audiences": "api,istio-ca",
    "authorization-mode": "Node,RBAC",
    "bind-address": address,
    "client-ca-file": `${SSL}/ca.pem`,
    "endpoint-reconciler-type": "lease",
    "etcd-cafile": `${SSL}/ca.pem`,
    "etcd-certfile": `${SSL}/kubernetes.pem`,
    "etcd-keyfile": `${SSL}/kubernetes-key.pem`,
    "etcd-servers": plan.etcdEndpoints,
    "kubelet-certificate-authority": `${SSL}/ca.pem`,
    "kubelet-client-certificate": `${SSL}/kubernetes.pem`,
    "kubelet-client-key": `${SSL}/kubernetes-key.pem`,
    "secure-port": 6443,
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-signing-key-file": `${SSL}/ca-key.pem`,
    "service-account-key-file": `${SSL}/ca.pem`,
    "service-cluster-ip-range": SERVICE_NETWORK,
    "tls-cert-file": `${SSL}/kubernetes.pem`,
    "tls-private-key-file": `${SSL}/kubernetes-key.pem`,
    "requestheader-client-ca-file": `${SSL}/ca.pem`,
    "requestheader-allowed-names": "",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-username-headers": "X-Remote-User",
    "proxy-client-cert-file": `${SSL}/aggregator-proxy.pem`,
    "proxy-client-key-file": `${SSL}/aggregator-proxy-key.pem`,
    "enable-aggregator-routing": true,
  });
  const controller = (name: string, flags: Flags = {}) => {
    const path = `/etc/kubernetes/${name}.kubeconfig`;
    const access = { "authentication-kubeconfig": path, "authorization-kubeconfig": path, kubeconfig: path };
    return {
      [path]: kubeconfig(plan, name, "127.0.0.1"),
      ...unit(name, [start(name, { ...access, "bind-address": "0.0.0.0", "leader-elect": true, ...flags })]),
    };
  };
  return {
    ...copies(plan, SSL, "ca-key.pem", "kubernetes.pem", "kubernetes-key.pem"),
    ...copies(plan, SSL, "aggregator-proxy.pem", "aggregator-proxy-key.pem"),
    ...unit("kube-apiserver", [apiServer, "Type=notify"]),
    ...controller("kube-scheduler"),
    ...controller("kube-controller-manager", {
      "cluster-name": "kubernetes",
      "cluster-signing-cert-file": `${SSL}/ca.pem`,
      "cluster-signing-key-file": `${SSL}/ca-key.pem`,
      "root-ca-file": `${SSL}/ca.pem`,
      "service-account-private-key-file": `${SSL}/ca-key.pem`,
      "service-cluster-ip-range": SERVICE_NETWORK,
      "use-service-account-credentials": true,
    }),
  };
}

function runtimeFiles() {
  const cri = `plugins."io.containerd.grpc.v1.cri"`;
  const mirror = lines(`server = "http://${REGISTRY}"`, `[host."http://${REGISTRY}"]`, "  skip_verify = true");
  const path = `Environment="PATH=${RUNTIME_BIN}:/bin:/sbin:/usr/bin:/usr/sbin"`;
  return {
    ...unit("containerd", [
      path,
      start("containerd-bin/containerd", { config: "/etc/containerd/config.toml" }),
      "Delegate=yes",
      "KillMode=process",
      "LimitNOFILE=4096",
    ]),
    "/etc/containerd/config.toml": lines(
      ["version = 2", `[${cri}]`, `  sandbox_image = "${SANDBOX_IMAGE}"`],
      ["  restrict_oom_score_adj = true", "  disable_hugetlb_controller = true", "  disable_apparmor = true"],
      [`[${cri}.cni]`, `  bin_dir = "/opt/cni/bin"`, `  conf_dir = "/etc/cni/net.d"`],
      [`[${cri}.registry]`, `  config_path = "/etc/containerd/certs.d"`],
    ),
    [`/etc/containerd/certs.d/${REGISTRY}/hosts.toml`]: mirror,
    [`/etc/containerd/certs.d/${IMAGE_REPOSITORY}/hosts.toml`]: mirror,
  };
}

function balancerFiles({ masters, upstream = "backend", handStarted }: Plan, host: Host) {
  const service = ["Type=forking", `ExecStartPre=${KUBE_LB} -t`, `ExecStart=${KUBE_LB}`];
  return {
    ...(!handStarted?.includes(host.name) && unit("kube-lb", [...service, `ExecReload=${KUBE_LB} -s reload`], 15)),
    "/etc/kube-lb/logs/error.log": "",
    [KUBE_LB_CONF]: lines(
      ["load_module /usr/lib/nginx/modules/ngx_stream_module.so;", "pid /etc/kube-lb/logs/nginx.pid;"],
      ["user root;", "worker_processes 1;", "", "error_log  /etc/kube-lb/logs/error.log warn;", ""],
      ["events {", "    worker_connections  1000;", "}", "", "stream {", `    upstream ${upstream} {`],
      masters.map(({ address }) => `        server ${address}:6443    max_fails=2 fail_timeout=3s;`),
      ["    }", "", "    server {", "        listen 127.0.0.1:6443;", "        proxy_connect_timeout 1s;"],
      [`        proxy_pass ${upstream};`, "    }", "}"],
    ),
  };
}

function kubeletFiles(plan: Plan, host: Host) {
  const name = plan.nameOf(host);
  const command = start("kubelet", {
    config: "/var/lib/kubelet/config.yaml",
    "hostname-override": name,
    kubeconfig: "/etc/kubernetes/kubelet.kubeconfig",
    "root-dir": "/var/lib/kubelet",
  });
  return {
    ...unit("kubelet", ["WorkingDirectory=/var/lib/kubelet", command]),
    ...copies(plan, SSL, "ca.pem"),
    [`${SSL}/kubelet.pem`]: issued(plan, `${name}-kubelet.pem`),
    [`${SSL}/kubelet-key.pem`]: issued(plan, `${name}-kubelet-key.pem`),
    "/etc/kubernetes/kubelet.kubeconfig": kubeletKubeconfig(plan, host),
    "/var/lib/kubelet/config.yaml": stringify({
      kind: "KubeletConfiguration",
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      address: "0.0.0.0",
      authentication: { anonymous: { enabled: false }, x509: { clientCAFile: `${SSL}/ca.pem` } },
      authorization: { mode: "Webhook" },
      clusterDNS: ["198.19.128.2"],
      clusterDomain: "cluster.local",
      containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
      resolvConf: "/etc/resolv.conf",
      tlsCertFile: `${SSL}/kubelet.pem`,
      tlsPrivateKeyFile: `${SSL}/kubelet-key.pem`,
      cgroupDriver: "cgroupfs",
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
    }),
  };
}

function proxyFiles(plan: Plan, host: Host) {
  const config = "/var/lib/kube-proxy/kube-proxy-config.yaml";
  const access = "/etc/kubernetes/kube-proxy.kubeconfig";
  return {
    ...unit("kube-proxy", ["WorkingDirectory=/var/lib/kube-proxy", start("kube-proxy", { config })]),
    [access]: kubeconfig(plan, "kube-proxy", "127.0.0.1"),
    [config]: lines(
      ["kind: KubeProxyConfiguration", "apiVersion: kubeproxy.config.k8s.io/v1alpha1", "bindAddress: 0.0.0.0"],
      ["clientConnection:", `  kubeconfig: "${access}"`],
      ["conntrack:", "  maxPerCore: 0", "  tcpCloseWaitTimeout: 0s", "  tcpEstablishedTimeout: 0s"],
      [`hostnameOverride: "${plan.nameOf(host)}"`, `mode: "iptables"`],
    ),
  };
}

function hostsFile({ deploy, nodes, nameOf }: Plan, host: Host) {
  const named = nodes.filter((node) => nameOf(node) !== node.address);
  return lines(
    ["127.0.0.1 localhost", `127.0.1.1 ${host.name}.localdomain`, `${deploy.address}    ${REGISTRY_NAME}`],
    "### BEGIN KUBEASZ MANAGED BLOCK",
    named.map((node) => `${node.address}    ${nameOf(node)} # generated by kubeasz`),
    "### END KUBEASZ MANAGED BLOCK",
  );
}

/** For masters too. */
export const nodeFiles = (plan: Plan, host: Host) => ({
  ...runtimeFiles(),
  ...balancerFiles(plan, host),
  ...kubeletFiles(plan, host),
  ...proxyFiles(plan, host),
  ...copies(plan, "/etc/calico/ssl", "calico.pem", "calico-key.pem"),
  "/etc/calico/calicoctl.cfg": lines(
    ["apiVersion: projectcalico.org/v3", "kind: CalicoAPIConfig", "metadata:", "spec:", `  datastoreType: "etcdv3"`],
    [`  etcdEndpoints: ${plan.etcdEndpoints}`, "  etcdKeyFile: /etc/calico/ssl/calico-key.pem"],
    ["  etcdCertFile: /etc/calico/ssl/calico.pem", `  etcdCACertFile: ${SSL}/ca.pem`],
  ),
  "/etc/hosts": hostsFile(plan, host),
  // The versions that named a Node by its bare address left the host's name alone.
  ...(plan.nameOf(host) !== host.address && { "/etc/hostname": lines(plan.nameOf(host)) }),
  [ULIMITS]: lines("[Manager]", "DefaultLimitNOFILE=4096"),
  "/opt/kubeasz_prepare_tasks": lines("done"),
  "/root/.bashrc": lines(`export PATH=${BIN}:$PATH # generated by kubeasz`),
});
