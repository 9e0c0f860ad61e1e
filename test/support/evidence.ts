import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import { attempt } from "../lab/process.ts";

const REPORT = `
  ip -brief address
  ps -eo pid,lstart,comm
  tail -v -n 200 /etc/hosts /etc/haproxy/haproxy.cfg /etc/kubernetes/manifests/* /etc/systemd/system/{etcd,kube*}.service \\
    /etc/etcd/etcd.conf /etc/kube-lb/{conf/*,logs/error.log} /etc/kubeasz/clusters/*/hosts /etc/exports
  for unit in kubelet containerd etcd haproxy keepalived kube-{apiserver,controller-manager,scheduler,proxy,lb} \\
    nfs-server rke2-{server,agent}; do
    echo "==> journal of $unit <=="
    journalctl --quiet --no-pager --directory /var/log/journal --unit $unit --lines 200
  done
  tail -v -n 80 /var/log/pods/*/*/*.log`;

/** Saves each host's configuration and the ends of its logs, one file for each host. */
export async function saveEvidence(lab: Lab, folder: string) {
  for (const host of lab.hosts) {
    const { stdout } = await attempt(host.command(["bash", "-c", REPORT]));
    await writeFile(join(folder, `${host.name}.log`), stdout);
  }
}
