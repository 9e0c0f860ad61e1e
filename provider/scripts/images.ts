import { type Script, sh } from "../formats/shell.ts";
import type { Runtime } from "../model/software.ts";
import { CLIENTS } from "./etcd-tools.ts";

/** Prints the names of the kubelet's images, one to a line, or fails. */
export function listImages(runtime: Runtime): Script {
  const list =
    runtime === "containerd"
      ? sh`ctr --connect-timeout 3s -n k8s.io images ls -q`
      : sh`${CLIENTS[runtime]} images --format '{{.Repository}}:{{.Tag}}'`;
  return sh`names=$(${list}) && printf '%s\n' "$names" | sed '/^sha256:/d; /<none>/d'`;
}

/** Prints `images RUNTIME NAME…` for each runtime that answers at its usual socket. */
export const IMAGES_AT_HAND = sh`
  list() {
    runtime=$1; [ -S "$2" ] && command -v "$3" >/dev/null || return 0; shift 2
    names=$(timeout 5 "$@" 2>/dev/null) && echo "images $runtime" $(printf '%s\n' "$names" | grep -v -e sha256: -e '<none>')
  }
  list containerd /run/containerd/containerd.sock ctr --connect-timeout 1s -n k8s.io images ls -q
  list docker /run/docker.sock docker images --format '{{.Repository}}:{{.Tag}}'
  list cri-o /run/crio/crio.sock podman images --format '{{.Repository}}:{{.Tag}}'`;

/** Prints an archive in which every part is named by its digest, so the import finds any damage. */
export function exportImages(runtime: Runtime, images: readonly string[]): Script {
  if (runtime === "containerd") return sh`ctr -n k8s.io images export -- - ${images}`;
  return sh`${CLIENTS[runtime]} save ${runtime === "cri-o" ? ["--multi-image-archive"] : []} -- ${images}`;
}

export function importImages(runtime: Runtime): Script {
  return runtime === "containerd" ? sh`ctr -n k8s.io images import -` : sh`${CLIENTS[runtime]} load`;
}
