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

/** Prints an archive in which every part is named by its digest, so the import finds any damage. */
export function exportImages(runtime: Runtime, images: readonly string[]): Script {
  if (runtime === "containerd") return sh`ctr -n k8s.io images export -- - ${images}`;
  return sh`${CLIENTS[runtime]} save ${runtime === "cri-o" ? ["--multi-image-archive"] : []} -- ${images}`;
}

export function importImages(runtime: Runtime): Script {
  return runtime === "containerd" ? sh`ctr -n k8s.io images import -` : sh`${CLIENTS[runtime]} load`;
}
