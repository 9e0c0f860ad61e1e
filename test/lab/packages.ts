import { join } from "node:path";
import { cached } from "./cache.ts";
import { bash, run } from "./process.ts";
import { system } from "./system.ts";

/** Without these, a host has only an OS with sshd. */
export const RUNTIME_PACKAGES = ["containerd", "runc", "containernetworking-plugins"];

// The mounts end with their namespace. No service is started, and none that was not enabled before stays so.
const CHANGE_PACKAGES = `
mkdir root work merged
mount -t overlay overlay -o "lowerdir=$1,upperdir=root,workdir=work" merged
mount --rbind /dev merged/dev
mount -t proc proc merged/proc
for file in resolv.conf hosts; do touch merged/etc/$file; mount --bind /etc/$file merged/etc/$file; done
printf '#!/bin/sh\\nexit 101\\n' | install /dev/stdin merged/usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive
[ -z "$3" ] || chroot merged dpkg --purge $3
[ -z "$2" ] || chroot merged sh -c "apt-get update -qq && apt-get install -qq --no-install-recommends $2 && apt-get clean"
umount --recursive --lazy merged
rm -rf work merged root/usr/sbin/policy-rc.d root/var/lib/apt/lists root/etc/{hosts,resolv.conf} root/etc/systemd/system/*.wants`;

/** A layer over the system, with Debian packages added and taken away. */
export async function packagesLayer(
  name: string,
  { install = [], purge = [] }: { install?: string[]; purge?: string[] },
) {
  const { root } = await system();
  const command = ["unshare", "--mount", ...bash(CHANGE_PACKAGES, root, install.join(" "), purge.join(" "))];
  return join(await cached(`packages-${name}`, command, (cwd) => run(command, { cwd })), "root");
}
