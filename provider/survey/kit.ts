import { runtimeOf } from "../clients/etcd-tools.ts";
import { listImages } from "../clients/images.ts";
import { type Script, sh } from "../clients/shell.ts";
import { present } from "../collections.ts";
import type { Distro } from "../distros/distro.ts";
import { distroOf } from "../distros/index.ts";
import { isVendorFile } from "../formats/paths.ts";
import { isCore, type NodeSpec, runsKubelet } from "../spec/spec.ts";
import { COMPONENTS, type Facts, type HostFacts, type KitFile } from "./facts.ts";
import type { Fleet } from "./fleet.ts";
import { WIDEN_PATH } from "./probe.ts";

/** What a host has installed in order to be a node: programs, their settings, and images. */
export interface Kit {
  readonly files: readonly KitFile[];
  readonly images: readonly string[];
  readonly imageBytes: number;
}

export const RUNTIME_UNITS = ["containerd", "docker", "cri-docker", "crio"];

const PROGRAMS = `etcd etcdctl etcdutl kubelet kubeadm kubectl kube-proxy crictl helm runc containerd containerd-shim
  containerd-shim-runc-v1 containerd-shim-runc-v2 ctr docker dockerd docker-init docker-proxy cri-dockerd crio`.split(
  /\s+/,
);
const PLACES = `/opt/cni/bin /etc/containerd /etc/docker/daemon.json /etc/docker/certs.d /etc/crictl.yaml
  /etc/systemd/system/cri-docker.* /etc/modules-load.d /etc/sysctl.d`.split(/\s+/);

// dpkg may know /usr/bin/x as /bin/x.
const OWNERS = sh`
  if command -v dpkg-query >/dev/null; then
    printf '%s\n' "$paths" | sed 'p; s,^/usr,,' | xargs -rd '\n' dpkg-query -S 2>/dev/null | sed 's/^/owner /'
    dpkg-query -W -f 'package \${Package} \${Version}\n'
  elif command -v rpm >/dev/null; then
    printf '%s\n' "$paths" | while read -r path; do
      owner=$(rpm -qf --qf '%{NAME} %{VERSION}-%{RELEASE}' "$path") && printf 'owner %s: %s\npackage %s\n' "\${owner%% *}" "$path" "$owner"
    done
  fi`;

function kitScript(model: HostFacts, distro: Distro): Script {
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
  return sh`
    set +e
    ${WIDEN_PATH}
    places=${PLACES.join(" ")}
    paths=$({ for program in ${PROGRAMS}; do command -v "$program"; done; find -L $places ${named} -maxdepth 4 -type f; } 2>/dev/null | sort -u)
    printf '%s\n' "$paths" | xargs -rd '\n' stat -Lc 'file %s %a %n'
    printf '%s\n' "$paths" | while read -r path; do [ ! -L "$path" ] || printf 'link %s\t%s\n' "$path" "$(readlink -f "$path")"; done
    ${OWNERS}
    { ${listImages(runtimeOf(model.components.kubelet?.flags ?? {}, model))}; } 2>/dev/null | sed 's/^/image /'
    du -sk /var/lib/containerd/io.containerd.content.v1.content 2>/dev/null | sed 's/^/stored /'
    true`;
}

function readKit(output: string): Kit {
  const pairs = (pattern: RegExp): [string, string][] =>
    [...output.matchAll(pattern)].map(([, a = "", b = ""]) => [a, b]);
  const merged = (path: string): string => path.replace(/^\/usr(?=\/(s?bin|lib)\/)/, "");
  const versions = new Map(pairs(/^package (\S+) (\S+)/gm));
  const owners = new Map(
    pairs(/^owner ([^\s:,]+)\S*: (\/.*)/gm).map(([name, path]) => [merged(path), `${name} ${versions.get(name)}`]),
  );
  const links = new Map(pairs(/^link (.*)\t(.*)/gm));
  return {
    files: [...output.matchAll(/^file (\d+) (\d+) (\/.*)/gm)].map(([, bytes, mode = "", path = ""]) => {
      const target = links.get(path);
      return {
        path,
        mode,
        target,
        bytes: Number(bytes),
        package: owners.get(merged(path)) ?? owners.get(merged(target ?? "")),
      };
    }),
    images: output.match(/(?<=^image ).*/gm) ?? [],
    imageBytes: Number(/^stored (\d+)/m.exec(output)?.[1] ?? 0) * 1024,
  };
}

function isIncomplete(node: NodeSpec, { components }: HostFacts): boolean {
  const { etcd, kubelet, "kube-apiserver": apiServer } = components;
  return (
    (runsKubelet(node) && !kubelet) ||
    (node.roles.includes("control-plane") && !apiServer) ||
    (node.roles.includes("etcd") && !etcd)
  );
}

/** What the newcomers have installed, and what the hosts have that they may be modelled on. */
export async function surveyKits(fleet: Fleet): Promise<Facts["kits"]> {
  const sites = fleet.spec.nodes.flatMap((node) => present([fleet.hosts[node.name]]).map((host) => ({ node, host })));
  const newcomers = sites.filter(({ node, host }) => isIncomplete(node, host));
  const models = sites.filter(
    ({ node, host }) => (isCore(node) || node.absent) && (host.components.etcd ?? host.components["kube-apiserver"]),
  );
  const model = (models.find(({ host }) => host.components["kube-apiserver"]) ?? models[0])?.host;
  if (newcomers.length === 0 || !model) return undefined;
  const distro = distroOf([model]);
  const kits = [...new Set([...newcomers, ...models])].map(async (site) => {
    const script = kitScript(models.includes(site) ? site.host : model, distro);
    return [site.node.name, readKit(await fleet.connection(site.node.name).run(script))] as const;
  });
  return Object.fromEntries(await Promise.all(kits));
}
