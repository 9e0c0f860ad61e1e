import { dirname } from "node:path";
import { present } from "../collections.ts";
import type { Flags } from "../formats/flags.ts";
import { isInside } from "../formats/paths.ts";
import { type Script, sh } from "../formats/shell.ts";
import { readYaml } from "../formats/text.ts";
import type { Component } from "../model/component.ts";
import type { Host } from "../model/host.ts";
import type { Runtime } from "../model/software.ts";

/** CRI-O has no client of its own for images, and shares podman's store. */
export const CLIENTS: Record<Runtime, string> = { containerd: "ctr", docker: "docker", "cri-o": "podman" };

export const SOCKETS: Record<Runtime, string> = {
  containerd: "unix:///run/containerd/containerd.sock",
  docker: "/var/run/dockershim.sock",
  "cri-o": "unix:///var/run/crio/crio.sock",
};

/** The kubelet's flag wins over its drop-in files, and those over its main file. */
export function runtimeEndpoint(kubeletFlags: Flags, { files }: Host): string | undefined {
  const { config, "config-dir": folder, "container-runtime-endpoint": flag } = kubeletFlags;
  const dropIns = folder ? Object.keys(files).filter((path) => isInside(path, folder) && path.endsWith(".conf")) : [];
  const named = present([config, ...dropIns.sort()]).map(
    (path) => readYaml<{ containerRuntimeEndpoint?: unknown }>(files[path]?.content ?? "")?.containerRuntimeEndpoint,
  );
  return [...named, flag].findLast((endpoint): endpoint is string => typeof endpoint === "string" && endpoint !== "");
}

export function runtimeOf(kubeletFlags: Flags, host: Host): Runtime {
  const endpoint = runtimeEndpoint(kubeletFlags, host) ?? "";
  if (endpoint.includes("containerd")) return "containerd";
  if (endpoint.includes("crio") || host.units.crio?.active) return "cri-o";
  const dockershim = "network-plugin" in kubeletFlags && endpoint === "";
  return endpoint.includes("docker") || dockershim ? "docker" : "containerd";
}

/** containerd knows an image by its full name, and by its digest alone if it was pulled by one. */
export function fullName(image: string): string {
  const name = /^([^/]*[.:][^/]*|localhost)\//.test(image)
    ? image
    : `docker.io/${image.includes("/") ? "" : "library/"}${image}`;
  return /[:@][^/]*$/.test(name) ? name.replace(/:[^/:@]*@/, "@") : `${name}:latest`;
}

function inImage(runtime: Runtime, image: string, folder: string): Script {
  if (runtime === "containerd") {
    return sh`
      ctr -n k8s.io run --rm --mount ${`type=bind,src=${folder},dst=${folder},options=rbind:rw`} --cwd ${folder} --env ETCDCTL_API=3 \
        ${fullName(image)} "kubemend-$$-$(date +%s%N)" "$@"`;
  }
  return sh`${CLIENTS[runtime]} run --rm --network none --entrypoint "" -e ETCDCTL_API=3 -v ${`${folder}:${folder}:z`} -w ${folder} ${image} "$@"`;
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

/** The runtime that runs a host's pods, and what points `ctr` at it. */
export function reachRuntime(host: Host): { runtime: Runtime; setUp: Script } {
  const flags = host.components.kubelet?.flags ?? {};
  const runtime = runtimeOf(flags, host);
  const socket = runtime === "containerd" && runtimeEndpoint(flags, host)?.replace("unix://", "");
  return { runtime, setUp: socket ? sh`export CONTAINERD_ADDRESS=${socket}` : sh`` };
}

/** Only reads. Prints nothing if `tool` can restore a snapshot for `model`'s etcd, or else a line of cause and one of remedy. */
export function findEtcdTools({ image, program }: Component, model: Host): Script {
  const lack = sh`lack() { printf '%s\n' "$@"; exit 0; }`;
  if (!image) {
    return sh`
      ${lack}
      PATH=${dirname(program)}:$PATH
      command -v etcdutl >/dev/null || ETCDCTL_API=3 etcdctl snapshot restore --help 2>&1 | grep -q initial-cluster-token ||
        lack "it has no etcdutl, and no etcdctl that can restore" ${`Put those of etcd's own version beside ${program}.`}`;
  }
  const { runtime, setUp } = reachRuntime(model);
  const client = CLIENTS[runtime];
  const [listing, isThere] =
    runtime === "containerd"
      ? [sh`ctr -n k8s.io images ls -q`, sh`printf '%s\n' "$said" | grep -qxF -e ${fullName(image)}`]
      : [sh`${client} images -q`, sh`${client} image inspect ${image} >/dev/null 2>&1`];
  return sh`
    ${[lack, setUp]}
    command -v ${client} >/dev/null || lack ${[`${client} is not installed`, `Install it: it runs etcd's image under ${runtime}.`]}
    said=$(${listing} 2>&1) || lack ${client}" fails: $(printf %s "$said" | tail -n 1)" ${`Start ${runtime}.`}
    ${isThere} || lack ${[`it lacks the image ${image}`, `Run \`crictl pull ${image}\` there, or import the image.`]}`;
}
