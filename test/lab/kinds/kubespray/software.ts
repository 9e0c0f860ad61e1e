import { join } from "node:path";
import { cached } from "../../cache.ts";
import { packagesLayer, RUNTIME_PACKAGES } from "../../packages.ts";
import { bash, run } from "../../process.ts";
import type { Release } from "../../release.ts";
import { system } from "../../system.ts";

// Hard links, so that the hosts of all kinds share these programs' pages.
const PLACE_PROGRAMS = `
  debian=$1 kubernetes=$2
  mkdir -p root/{usr/local/bin,opt/cni/bin}
  ln "$kubernetes"/usr/bin/{kubeadm,kubelet,kubectl} "$debian"/usr/bin/{containerd,containerd-shim*,ctr} "$debian"/usr/sbin/runc root/usr/local/bin
  cp -L $(which etcd{,ctl,utl}) root/usr/local/bin
  ln "$debian"/usr/lib/cni/* root/opt/cni/bin`;

/** An OS with the Python that Ansible needs, and no container runtime. */
export const bareSystem = () => packagesLayer("python", { install: ["python3"], purge: RUNTIME_PACKAGES });

/** No host has it. The workers' image is made from it. */
export const nginxPackages = () => packagesLayer("nginx", { install: ["nginx", "libnginx-mod-stream"] });

/** A layer with the programs where Kubespray copies them. No package owns them. */
export async function loosePrograms(release: Release) {
  const command = bash(PLACE_PROGRAMS, (await system()).root, release.layer);
  return join(await cached("kubespray-programs", command, (cwd) => run(command, { cwd })), "root");
}
