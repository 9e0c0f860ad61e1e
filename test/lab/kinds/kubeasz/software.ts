import { join } from "node:path";
import { cached } from "../../cache.ts";
import { debianRoot } from "../../debian.ts";
import { packagesLayer, RUNTIME_PACKAGES } from "../../packages.ts";
import { bash, run } from "../../process.ts";
import type { Release } from "../../release.ts";

const PACKAGES = `nginx libnginx-mod-stream docker-registry nfs-kernel-server nfs-ganesha nfs-ganesha-mem libnfs-utils`;

const packages = () => packagesLayer("kubeasz", { install: PACKAGES.split(" "), purge: RUNTIME_PACKAGES });

// Of nginx only the stream module stays, which kubeasz's build has inside. A device 0:0 hides what lies below.
const STRIP = `
  cp -al "$1" root
  cd root
  rm -rf usr/sbin/nginx etc/{nginx,docker,init.d/nginx} usr/lib/systemd/system/nginx.service
  for path in etc/containerd etc/systemd/system/containerd.service.d; do rm -rf $path; mknod $path c 0 0; done`;

const COLLECT = `
  debian=$1 packages=$2
  mkdir -p root/{opt/kube/bin/containerd-bin,opt/cni/bin,etc/kube-lb/sbin}
  cp -L $(which kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl etcd{,ctl,utl}) root/opt/kube/bin
  cp -L "$debian"/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$debian"/usr/sbin/runc root/opt/kube/bin/containerd-bin
  cp -L "$debian"/usr/lib/cni/{bridge,host-local,loopback,portmap} root/opt/cni/bin
  cp -L "$packages"/usr/sbin/nginx root/etc/kube-lb/sbin/kube-lb
  chmod -R 755 root`;

async function layer(name: string, inputs: string[], script: string) {
  return join(await cached(name, [script, inputs], (cwd) => run(bash(script, ...inputs), { cwd })), "root");
}

/** An OS without a container runtime. */
export const bareSystem = async () => layer("kubeasz-system", [await packages()], STRIP);

/** The loose programs that kubeasz copies to a node. */
export const programs = async ({ version, etcdTag }: Release) =>
  layer("kubeasz-programs", [await debianRoot(), await packages(), version, etcdTag], COLLECT);
