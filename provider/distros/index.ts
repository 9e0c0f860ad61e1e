import type { KnownDistros, UnsupportedDistro } from "../model/layout.ts";
import type { Distro } from "./distro.ts";
import { kubeadm } from "./kubeadm.ts";
import { kubeasz } from "./kubeasz.ts";
import { kubekey } from "./kubekey.ts";
import { kubespray } from "./kubespray.ts";
import { okd } from "./okd.ts";
import { rke2 } from "./rke2.ts";

const UNSUPPORTED: readonly UnsupportedDistro[] = [
  {
    name: "k3s",
    signs: [
      ["/var/lib/rancher/k3s/agent"],
      ["/etc/systemd/system/k3s.service"],
      ["/etc/systemd/system/k3s-agent.service"],
    ],
  },
  // It marks /etc/hosts as KubeKey 3 does, but names its scripts, certificates and the endpoint's line otherwise.
  { name: "KubeKey 4", signs: [["/etc/kubekey/scripts/init-os.sh"], ["/usr/local/bin/kube-scripts/renew_script.sh"]] },
  { name: "sealos", signs: [["/var/lib/sealos/data"], ["/etc/image-cri-shim.yaml"]] },
  {
    name: "OKD 4",
    signs: [["/etc/machine-config-daemon"]],
    remedy: `Its own operators replace members and machines: see "Replacing an unhealthy etcd member" in OKD's manual.`,
  },
];

export const DISTROS: KnownDistros<Distro> = {
  supported: [rke2, kubespray, kubekey, kubeadm, kubeasz, okd],
  fallback: kubeadm,
  unsupported: UNSUPPORTED,
};
