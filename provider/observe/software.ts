import { distroOf } from "../analyze/distro.ts";
import { kubeletSetting } from "../analyze/runtime.ts";
import { present, unique } from "../collections.ts";
import { isVendorFile } from "../formats/paths.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import { COMPONENTS } from "../model/component.ts";
import type { Host } from "../model/host.ts";
import { type Layout, widenPath } from "../model/layout.ts";
import type { Observed } from "../model/observed.ts";
import { type InstalledSoftware, type InstalledFile, RUNTIME_UNITS, UPSTREAM_RESOLVERS } from "../model/software.ts";
import { messageOf, RepairError } from "../problem.ts";
import { reachRuntime } from "../scripts/etcd-tools.ts";
import { listImages } from "../scripts/images.ts";
import { shellFile } from "../scripts/load.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import type { HostPool } from "./host-pool.ts";
import { observePeerPort } from "./peer-port.ts";
import { readRuntime, runtimeScript } from "./runtime.ts";

const PROGRAMS = `etcd etcdctl etcdutl kubelet kubeadm kubectl kube-proxy crictl helm runc containerd containerd-shim
  containerd-shim-runc-v1 containerd-shim-runc-v2 ctr docker dockerd docker-init docker-proxy cri-dockerd crio`.split(
  /\s+/,
);
const PLACES = `/opt/cni/bin /etc/containerd /etc/docker/daemon.json /etc/docker/certs.d /etc/crictl.yaml
  /etc/systemd/system/cri-docker.* /etc/modules-load.d /etc/sysctl.d`.split(/\s+/);

function filesScript(model: Host, distro: Layout): Script {
  const unitFiles = (names: readonly string[]): string[] =>
    present(names.map((name) => model.units[name])).flatMap(({ files, environmentFiles }) => [
      ...files,
      ...environmentFiles,
    ]);
  // A component's own settings are cloned, not shipped.
  const named = [
    ...unitFiles(RUNTIME_UNITS),
    ...unitFiles(COMPONENTS).filter(isVendorFile),
    ...Object.values(model.components).flatMap(({ unit, program }) => (unit && program.startsWith("/") ? program : [])),
    ...(distro.programFolders ?? []),
    ...(distro.systemFiles ?? []),
  ];
  return shellFile("software.sh", { PLACES: PLACES.join(" "), PROGRAMS: PROGRAMS.join(" ") }, named);
}

function imagesScript(model: Host): Script {
  const { runtime, setUp } = reachRuntime(model);
  return sh`
    ${setUp}
    images=$(${listImages(runtime)})
    printf '%s\n' "$images" | sed 's/^/image /'
    du -sk /var/lib/containerd/io.containerd.content.v1.content 2>/dev/null | sed 's/^/stored /'`;
}

function readFiles(output: string): InstalledFile[] {
  if (/^owner failed$/m.test(output)) throw new RepairError("dpkg-query cannot tell which packages own its files.");
  const pairs = (pattern: RegExp): [string, string][] =>
    [...output.matchAll(pattern)].map(([, a = "", b = ""]) => [a, b]);
  const merged = (path: string): string => path.replace(/^\/usr(?=\/(s?bin|lib)\/)/, "");
  const versions = new Map(pairs(/^package (\S+) (\S+)/gm));
  const owners = new Map(
    pairs(/^owner ([^\s:,]+)\S*: (\/.*)/gm).map(([name, path]) => [merged(path), `${name} ${versions.get(name)}`]),
  );
  const links = new Map(pairs(/^link (.*)\t(.*)/gm));
  return [...output.matchAll(/^file (\d+) (\d+) (\/.*)/gm)].map(([, bytes, mode = "", path = ""]) => {
    const target = links.get(path);
    const owner = owners.get(merged(path)) ?? owners.get(merged(target ?? ""));
    return { path, mode, target, bytes: Number(bytes), package: owner };
  });
}

function readImages(output: string): InstalledSoftware {
  return { images: valuesAfter("image", output), imageBytes: Number(/^stored (\d+)/m.exec(output)?.[1] ?? 0) * 1024 };
}

function isIncomplete(node: NodeSpec, { components }: Host): boolean {
  const { etcd, kubelet, "kube-apiserver": apiServer } = components;
  return (
    (runsKubelet(node) && !kubelet) ||
    (node.roles.includes("control-plane") && !apiServer) ||
    (node.roles.includes("etcd") && !etcd)
  );
}

/** What the newcomers have installed, and what the hosts have that they may be modelled on. */
export async function observeSoftware(pool: HostPool): Promise<Observed["installed"]> {
  const targets = pool.spec.nodes.flatMap((node) => present([pool.hosts[node.name]]).map((host) => ({ node, host })));
  const newcomers = targets.filter(({ node, host }) => isIncomplete(node, host));
  // Whatever its declared roles: one that is giving them up may be the only sibling.
  const models = targets.filter(({ host }) => host.components.etcd ?? host.components["kube-apiserver"]);
  const model = (models.find(({ host }) => host.components["kube-apiserver"]) ?? models[0])?.host;
  const distro = distroOf(present([model]), pool.distros);
  if (newcomers.length === 0 || distro.setsUpHosts) return undefined;
  const named = present(models.map(({ host }) => kubeletSetting(host, "resolv-conf", "resolvConf") || undefined));
  const resolvers = unique([UPSTREAM_RESOLVERS, ...named]);
  const installed = unique([...newcomers, ...models]).map(async (target) => {
    const { node, host } = target;
    const like = newcomers.includes(target) && !host.components["kube-apiserver"] ? (model ?? host) : host;
    const read = (
      script: Script,
      parse: (output: string) => InstalledSoftware,
      fault: keyof InstalledSoftware,
    ): Promise<InstalledSoftware> =>
      pool
        .connection(node.name)
        .run(sh`${[widenPath(pool.distros), script]}`)
        .then(parse)
        .catch((error: unknown) => ({ [fault]: messageOf(error).replace(`${node.name}: `, "") }));
    const [files, images, runtime, failedDials] = await Promise.all([
      read(filesScript(like, distro), (output) => ({ files: readFiles(output) }), "filesFault"),
      read(imagesScript(like), readImages, "imagesFault"),
      read(runtimeScript(host, like, resolvers), (output) => ({ runtime: readRuntime(output) }), "runtimeFault"),
      observePeerPort(pool, target, models),
    ]);
    return [node.name, { ...files, ...images, ...runtime, failedDials }] as const;
  });
  return Object.fromEntries(await Promise.all(installed));
}
