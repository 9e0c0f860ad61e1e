import type { Problem } from "../problem.ts";
import type { HostFacts } from "../survey/facts.ts";
import type { Distro } from "./distro.ts";
import { kubeadm } from "./kubeadm.ts";
import { kubeasz } from "./kubeasz.ts";
import { kubekey } from "./kubekey.ts";
import { okd } from "./okd/index.ts";
import { rke2 } from "./rke2/index.ts";

/** An installer that wraps another comes before it, since its hosts show the marks of both. */
export const DISTROS: readonly Distro[] = [rke2, kubekey, kubeadm, kubeasz, okd];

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

const NO_ADAPTER = "The README lists the distributions that it repairs.";

/** Installers without an adapter, by a path that gives them away. They are refused rather than taken for kubeadm. */
export const UNSUPPORTED: Readonly<Record<string, { readonly installer: string; readonly remedy: string }>> = {
  "/var/lib/rancher/k3s/agent": { installer: "k3s", remedy: NO_ADAPTER },
  "/etc/machine-config-daemon": {
    installer: "OKD 4",
    remedy: `Its own operators replace members and machines: see "Replacing an unhealthy etcd member" in OKD's manual.`,
  },
};

export function unsupportedInstaller({ markers }: HostFacts): Problem | undefined {
  const known = markers.map((marker) => UNSUPPORTED[marker]).find(Boolean);
  return known && { found: `it was set up by ${known.installer}, which kubemend cannot repair.`, remedy: known.remedy };
}
