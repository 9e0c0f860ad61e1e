import { hostOf, joinHostPort } from "../../formats/address.ts";
import { etcdFlagsFromFile } from "../../formats/flags.ts";
import type { Component, ComponentName, Components } from "../../model/component.ts";
import type { Probe } from "../../model/probe.ts";
import { fileFor, settingOf, unitOf } from "./config.ts";
import { ETCD, ETCD_CONFIG, ETCD_TLS, KUBELET_KUBECONFIG, PEER_CERTIFICATE, TOKEN } from "./paths.ts";

// RKE2 decides these anew whenever it starts.
const OF_ONE_START = /^(initial-|force-new-cluster$)/;

/** RKE2 writes manifests and certificates afresh when it starts, so none of them is ours to edit. */
function generated(name: ComponentName, flags: Component["flags"] = {}): Component {
  return { name, program: name, image: name, kubeletUnit: "rke2-server", flags, definition: [], files: [], mounts: [] };
}

/** RKE2's own parts meet on the loopback address of the first service range's family. */
function loopbackUrl(host: Probe, port: number): string {
  const [range = ""] = settingOf(host, "service-cidr").split(",");
  return `https://${joinHostPort(range.includes(":") ? "::1" : "127.0.0.1", port)}`;
}

/** What the file has under `initial-` dates from the member's first start, so its peer URL is told by its client URL. */
function etcdOf(host: Probe): Component {
  const written = etcdFlagsFromFile(host.files[ETCD_CONFIG]?.content ?? "");
  const local = loopbackUrl(host, 2379);
  const [advertised = local] = written["advertise-client-urls"]?.split(",") ?? [];
  const flags = {
    "listen-client-urls": local,
    "cert-file": `${ETCD_TLS}/server-client.crt`,
    "key-file": `${ETCD_TLS}/server-client.key`,
    "trusted-ca-file": `${ETCD_TLS}/server-ca.crt`,
    "peer-cert-file": PEER_CERTIFICATE,
    "peer-trusted-ca-file": `${ETCD_TLS}/peer-ca.crt`,
    ...Object.fromEntries(Object.entries(written).filter(([name]) => !OF_ONE_START.test(name))),
    "initial-advertise-peer-urls": `https://${joinHostPort(hostOf(advertised), 2380)}`,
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

/** The manifests say nothing, since a server that is stopped may have none. */
export function componentsOn(host: Probe): Components {
  const hasData = Boolean(host.etcdData ?? host.dataFault);
  if (unitOf(host) === "rke2-agent" || !(TOKEN in host.files || hasData)) {
    return KUBELET_KUBECONFIG in host.files ? { kubelet: kubeletOf(host) } : {};
  }
  return {
    ...((hasData || host.startedAt.etcd !== undefined) && { etcd: etcdOf(host) }),
    "kube-apiserver": generated("kube-apiserver", {
      "etcd-servers": loopbackUrl(host, 2379),
      "bind-address": settingOf(host, "bind-address"),
    }),
    "kube-controller-manager": generated("kube-controller-manager"),
    "kube-scheduler": generated("kube-scheduler"),
    kubelet: kubeletOf(host),
  };
}
