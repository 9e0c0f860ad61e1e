import type { HostFacts } from "../survey/facts.ts";
import type { Distro } from "./distro.ts";
import { kubeadm } from "./kubeadm.ts";

/** An installer that wraps another comes before it, since its hosts show the marks of both. */
export const DISTROS: readonly Distro[] = [kubeadm];

/** A host with nothing on it is read as the most general kind. */
export function distroNamed(name: string | undefined): Distro {
  return DISTROS.find((distro) => distro.name === name) ?? kubeadm;
}

/** A cluster's distribution. Its masters decide, and a host that is half set up may show only the general marks. */
export function distroOf(hosts: readonly HostFacts[]): Distro {
  const masters = hosts.filter(({ components }) => components["kube-apiserver"]);
  const names = (masters.length > 0 ? masters : hosts).map(({ distro }) => distro);
  return DISTROS.find(({ name }) => names.includes(name)) ?? kubeadm;
}

/** Installers without an adapter, by a path that gives them away. They are refused rather than taken for kubeadm. */
export const UNSUPPORTED: Readonly<Record<string, string>> = {
  "/usr/local/bin/kube-scripts/initOS.sh": "KubeKey",
  "/etc/kubekey": "KubeKey",
  "/etc/kubernetes/kubelet.kubeconfig": "kubeasz",
  "/var/lib/rancher/rke2/agent": "RKE2",
  "/var/lib/rancher/k3s/agent": "k3s",
  "/etc/origin/node": "OKD 3",
  "/etc/machine-config-daemon": "OKD 4",
};
