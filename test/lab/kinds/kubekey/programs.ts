import { join } from "node:path";
import { cached } from "../../cache.ts";
import { looseEtcd } from "../../debian.ts";
import { packagesLayer, RUNTIME_PACKAGES } from "../../packages.ts";
import { bash, run } from "../../process.ts";
import type { Release } from "../../release.ts";
import { system } from "../../system.ts";

// Hard links, so that the hosts of all kinds share these programs' pages.
const PLACE_PROGRAMS = `
  debian=$1 kubernetes=$2 etcd=$3
  mkdir -p root/{usr/bin,usr/local/bin,usr/local/sbin,opt/cni/bin}
  ln "$kubernetes"/usr/bin/{kubeadm,kubelet,kubectl} root/usr/local/bin
  ln "$debian"/usr/bin/{containerd,containerd-shim*,ctr} root/usr/bin
  ln "$debian"/usr/sbin/runc root/usr/local/sbin
  ln "$debian"/usr/lib/cni/* root/opt/cni/bin
  [ -z "$etcd" ] || ln "$etcd"/usr/local/bin/{etcd,etcdctl} root/usr/local/bin`;

export const bareSystem = () => packagesLayer("bare", { purge: RUNTIME_PACKAGES });

/** A layer with the programs where KubeKey unpacks them. No package owns them. */
export async function loosePrograms(release: Release, { etcd }: { etcd: boolean }) {
  const command = bash(PLACE_PROGRAMS, (await system()).root, release.layer, etcd ? await looseEtcd() : "");
  return join(await cached("kubekey-programs", command, (cwd) => run(command, { cwd })), "root");
}
