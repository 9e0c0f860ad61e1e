import { readSettings } from "../../formats/settings.ts";
import type { Component, ComponentName, HostFacts, Probe } from "../../survey/facts.ts";
import { fileFor, settingOf, unitOf } from "./config.ts";
import { ETCD, ETCD_TLS, KUBELET_KUBECONFIG, PEER_CERTIFICATE, TOKEN } from "./paths.ts";

const LOCAL_ETCD = "https://127.0.0.1:2379";

/** RKE2 writes manifests and certificates afresh when it starts, so none of them is ours to edit. */
function generated(name: ComponentName, flags: Component["flags"] = {}): Component {
  return { name, program: name, image: name, kubeletUnit: "rke2-server", flags, definition: [], files: [], mounts: [] };
}

function etcdOf(host: Probe): Component {
  const advertised = readSettings(host.files[`${ETCD}/config`]?.content ?? "")?.["advertise-client-urls"];
  const flags = {
    "initial-advertise-peer-urls": String(advertised ?? LOCAL_ETCD).replace(/:2379.*/, ":2380"),
    "listen-client-urls": LOCAL_ETCD,
    "listen-metrics-urls": "http://127.0.0.1:2381",
    "cert-file": `${ETCD_TLS}/server-client.crt`,
    "key-file": `${ETCD_TLS}/server-client.key`,
    "trusted-ca-file": `${ETCD_TLS}/server-ca.crt`,
    "peer-cert-file": PEER_CERTIFICATE,
    "peer-trusted-ca-file": `${ETCD_TLS}/peer-ca.crt`,
  };
  return { ...generated("etcd", flags), dataDir: ETCD };
}

function kubeletOf(host: Probe): Component {
  const nodeIp = settingOf(host, "node-ip");
  return {
    name: "kubelet",
    program: "kubelet",
    unit: unitOf(host),
    flags: { kubeconfig: KUBELET_KUBECONFIG, ...(nodeIp && { "node-ip": nodeIp }) },
    definition: nodeIp ? [fileFor(host, "node-ip")] : [],
    files: [],
    mounts: [],
  };
}

/** The manifests say nothing, since rke2-killall.sh deletes them. */
export function componentsOn(host: Probe): HostFacts["components"] {
  if (unitOf(host) === "rke2-agent" || !(TOKEN in host.files || host.etcdData)) {
    return KUBELET_KUBECONFIG in host.files ? { kubelet: kubeletOf(host) } : {};
  }
  return {
    ...(host.etcdData && { etcd: etcdOf(host) }),
    "kube-apiserver": generated("kube-apiserver", {
      "etcd-servers": LOCAL_ETCD,
      "bind-address": settingOf(host, "bind-address"),
    }),
    "kube-controller-manager": generated("kube-controller-manager"),
    "kube-scheduler": generated("kube-scheduler"),
    kubelet: kubeletOf(host),
  };
}
