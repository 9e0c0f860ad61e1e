import { unique } from "../collections.ts";
import type { HostFacts } from "../model/host.ts";
import type { Distro } from "../model/layout.ts";
import type { Problem } from "../problem.ts";
import { kubeadm } from "./kubeadm.ts";
import { kubeasz } from "./kubeasz.ts";
import { kubekey } from "./kubekey.ts";
import { okd } from "./okd.ts";
import { rke2 } from "./rke2.ts";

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

interface Unsupported {
  readonly installer: string;
  /** Each is a set of paths that, all together, give it away. */
  readonly signs: readonly (readonly string[])[];
  readonly remedy?: string;
}

// Arch Linux's package of the kubelet has this file too, so it proves nothing alone.
const KUBELET_ENV = "/etc/kubernetes/kubelet.env";

/** Installers without an adapter. They are refused rather than taken for kubeadm, which some of them wrap. */
const INSTALLERS: readonly Unsupported[] = [
  {
    installer: "k3s",
    signs: [
      ["/var/lib/rancher/k3s/agent"],
      ["/etc/systemd/system/k3s.service"],
      ["/etc/systemd/system/k3s-agent.service"],
    ],
  },
  {
    installer: "Kubespray",
    signs: [
      [KUBELET_ENV, "/etc/kubernetes/kubelet-config.yaml"],
      [KUBELET_ENV, "/usr/local/bin/kubernetes-scripts"],
    ],
  },
  { installer: "sealos", signs: [["/var/lib/sealos/data"], ["/etc/image-cri-shim.yaml"]] },
  {
    installer: "OKD 4",
    signs: [["/etc/machine-config-daemon"]],
    remedy: `Its own operators replace members and machines: see "Replacing an unhealthy etcd member" in OKD's manual.`,
  },
];

/** The paths to look for on every host. */
export const MARKERS = unique(INSTALLERS.flatMap(({ signs }) => signs.flat()));

export function unsupportedInstaller({ markers }: HostFacts): Problem | undefined {
  return INSTALLERS.flatMap(({ installer, signs, remedy }) =>
    signs
      .filter((paths) => paths.every((path) => markers.includes(path)))
      .map((paths) => ({
        found: `it was set up by ${installer}, which kubemend cannot repair.`,
        remedy:
          remedy ?? `${NO_ADAPTER} This one shows by ${paths.join(" with ")}; if that is only left over, move it away.`,
      })),
  )[0];
}

/** Why a cluster cannot be adopted. A host that only serves it, such as its balancer, may run anything. */
export function unsupportedCluster(hosts: readonly HostFacts[]): Problem[] {
  const masters = hosts.filter(({ components }) => components["kube-apiserver"]);
  const nodes = masters.length > 0 ? masters : hosts.filter(({ distro }) => distro);
  return (nodes.length > 0 ? nodes : hosts).flatMap((host) => {
    const problem = unsupportedInstaller(host);
    return problem ? { ...problem, node: host.name } : [];
  });
}
