// A disk is a folder: `upper` holds what differs from the host's layers; `containerd` and `kubelet` are
// real file systems for /var/lib, because overlays do not nest.
import { bash, run } from "./process.ts";

// containerd changes nothing in place but its databases, so the images can be hard links.
const COPY_IMAGES = `
  mkdir -p "$2"/{upper,kubelet}
  cd "$1"
  cp -al containerd "$2"
  find containerd -maxdepth 2 -name '*.db' -exec cp -a --remove-destination {} "$2"/{} ';'`;

// A power cut in the lab keeps the page cache, so "volatile" loses nothing by skipping fsync.
const MOUNT = `
  mkdir -p "$1"/{upper,work,root,containerd,kubelet}
  mount -t overlay overlay -o "volatile,lowerdir=$2,upperdir=$1/upper,workdir=$1/work" "$1/root"
  for name in containerd kubelet; do
    mkdir -p "$1/root/var/lib/$name"
    mount --bind "$1/$name" "$1/root/var/lib/$name"
  done`;

export async function copyDisk(from: string, to: string, { onlyImages = false } = {}) {
  await run(bash(COPY_IMAGES, from, to));
  if (!onlyImages) await run(["cp", "-a", "--sparse=always", `${from}/upper`, `${from}/kubelet`, to]);
}

/** Makes the host's files appear in `root`. The first layer is the top one. */
export const mountDisk = (disk: string, layers: string[]) => run(bash(MOUNT, disk, layers.join(":")));

/** Unmounts and deletes every disk in or below a folder, and the folder. */
export async function destroyDisks(folder: string) {
  const { filesystems } = JSON.parse(await run(["findmnt", "--json", "--list", "--output", "TARGET"]));
  const mounts = filesystems.map(({ target }) => target).filter((target) => target.startsWith(`${folder}/`));
  if (mounts.length > 0) await run(["umount", "--lazy", ...mounts.reverse()]);
  await run(["rm", "-rf", "--one-file-system", folder]);
}
