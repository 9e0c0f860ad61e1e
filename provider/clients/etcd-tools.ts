import { dirname } from "node:path";
import type { Component, HostFacts } from "../survey/facts.ts";
import { type Script, sh } from "./shell.ts";

export type Runtime = "containerd" | "docker" | "cri-o";

export const SOCKETS: Record<Runtime, string> = {
  containerd: "unix:///run/containerd/containerd.sock",
  docker: "/var/run/dockershim.sock",
  "cri-o": "unix:///var/run/crio/crio.sock",
};

export function runtimeOf(kubeletFlags: Readonly<Record<string, string>>, host: HostFacts): Runtime {
  const endpoint = kubeletFlags["container-runtime-endpoint"] ?? "";
  if (endpoint.includes("containerd")) return "containerd";
  if (endpoint.includes("crio") || host.units.crio?.active) return "cri-o";
  const dockershim = "network-plugin" in kubeletFlags && endpoint === "";
  return endpoint.includes("docker") || dockershim ? "docker" : "containerd";
}

function inImage(runtime: Runtime, image: string, folder: string): Script {
  if (runtime === "containerd") {
    return sh`
      ctr -n k8s.io images ls -q | grep -qxF -e ${image} || ctr -n k8s.io images pull ${image} >/dev/null
      ctr -n k8s.io run --rm --mount ${`type=bind,src=${folder},dst=${folder},options=rbind:rw`} --cwd ${folder} --env ETCDCTL_API=3 \
        ${image} "kubemend-$$-$(date +%s%N)" "$@"`;
  }
  const client = runtime === "docker" ? "docker" : "podman";
  return sh`${client} run --rm --network none --entrypoint "" -e ETCDCTL_API=3 -v ${`${folder}:${folder}:z`} -w ${folder} ${image} "$@"`;
}

/** Defines `tool PROGRAM ARGUMENT…`, which runs the member's own etcd, etcdutl or etcdctl in `folder`. */
export function defineEtcdTool(etcd: Component, runtime: Runtime, folder: string): Script {
  const body = etcd.image
    ? inImage(runtime, etcd.image, folder)
    : sh`(cd ${folder} && PATH=${dirname(etcd.program)}:$PATH ETCDCTL_API=3 exec "$@")`;
  return sh`
    tool() {
      ${body}
    }`;
}
