// Whether a newcomer's runtime and network can carry the kubelet and the member that it is given.
import { basename } from "node:path";
import { kubeletSetting, runtimeSocketOf } from "../../analyze/runtime.ts";
import type { Cloning } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { isVendorFile } from "../../formats/paths.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { SoftwareToCopy } from "../../model/edits.ts";
import type { Check, Problem } from "../../problem.ts";
import { reachRuntime } from "../../scripts/etcd-tools.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { missingResolver } from "./resolver.ts";

const DRIVER_SETTING = {
  containerd: (driver: string): string => `SystemdCgroup = ${driver === "systemd"} in containerd's config.toml`,
  docker: (driver: string): string => `native.cgroupdriver=${driver} under exec-opts in Docker's daemon.json`,
  "cri-o": (driver: string): string => `cgroup_manager = "${driver}" in CRI-O's settings`,
};

/** The parts of the sibling's kubelet unit that a package brings, and that say how it is started. */
function missingDropIns({ host, sourceNode }: Cloning, softwareToCopy: readonly SoftwareToCopy[]): string[] {
  const { unit = "kubelet", definition = [] } = sourceNode.components.kubelet ?? {};
  const own = [
    ...(host.units[unit]?.files ?? []).filter((path) => path in host.files),
    ...softwareToCopy.flatMap((one) => one.settings),
  ];
  return definition.filter(
    (path) =>
      isVendorFile(path) &&
      /^(ExecStart|Environment)/m.test(sourceNode.files[path]?.content ?? "") &&
      !own.some((other) => basename(other) === basename(path)),
  );
}

export function runtimeChecks(cloning: Cloning, softwareToCopy: readonly SoftwareToCopy[]): Check[] {
  const { cluster, host, sourceNode } = cloning;
  const { runtime } = reachRuntime(sourceNode);
  const unit = runtime.replace("-", "");
  const socket = runtimeSocketOf(sourceNode);
  const [ours, theirs] = [host, sourceNode].map(({ name }) => cluster.observed.installed?.[name]?.runtime);
  const isStarted = (name: string): boolean => softwareToCopy.some(({ units }) => units.includes(name));
  const isStopped = Boolean(sourceNode.units[unit]?.active) && !host.units[unit]?.active && !isStarted(unit);
  const [server, serverUnit] = socket.includes("cri-docker") ? ["cri-dockerd", "cri-docker"] : [unit, unit];
  // A runtime that is started with its sibling's settings is not judged by those that it has now.
  const getsSettings =
    isStarted(unit) &&
    softwareToCopy.some(({ settings }) => settings.some((path) => /(config\.toml|daemon\.json)$/.test(path)));
  const { cgroupDriver, withoutCri } = (getsSettings ? undefined : ours?.settings[runtime]) ?? {};
  const kubelets = kubeletSetting(sourceNode, "cgroup-driver", "cgroupDriver") ?? "cgroupfs";
  // A kubelet that asks its runtime for the driver ignores its own setting, so what works on the sibling will do too.
  const wanted = theirs?.settings[runtime]?.cgroupDriver ?? kubelets;
  const dropIns = host.kubeletVersion ? missingDropIns(cloning, softwareToCopy) : [];
  const resolver = missingResolver(cloning);
  return [
    [isStopped, `${unit} is not running.`, `Install and start it, set up as on ${sourceNode.name}.`],
    [
      !isStopped &&
        !isStarted(serverUnit) &&
        ours?.sockets.includes(socket) === false &&
        (theirs?.sockets.includes(socket) ?? true),
      `${server} is not running: nothing listens at ${socket}.`,
      `Install and start it, set up as on ${sourceNode.name}.`,
    ],
    [
      withoutCri,
      `containerd's CRI plugin is off: ${withoutCri}.`,
      `Give it ${sourceNode.name}'s /etc/containerd/config.toml, and restart containerd.`,
    ],
    [
      cgroupDriver && ![wanted, kubelets].includes(cgroupDriver),
      `${unit} uses the cgroup driver ${cgroupDriver}, but the kubelet as set up on ${sourceNode.name} needs ${wanted}.`,
      `Set ${DRIVER_SETTING[runtime](wanted)}, and restart ${unit}.`,
    ],
    [
      dropIns.length > 0,
      `its kubelet's unit lacks ${dropIns.join(", ")}, and would not read the cluster's settings.`,
      `Install the package that has it on ${sourceNode.name}, usually kubeadm ${sourceNode.kubeletVersion}, and run \`systemctl daemon-reload\`.`,
    ],
    [
      resolver,
      `it lacks ${resolver}, where the kubelet looks for its pods' name servers.`,
      `Make it as on ${sourceNode.name}.`,
    ],
  ];
}

/** `blocked` asks for the connections that are known to fail, and otherwise for those of which nothing is known. */
export function peerPortProblems({ observed }: ClusterState, { name }: NodeSpec, blocked: boolean): Problem[] {
  const dials = (observed.installed?.[name]?.failedDials ?? []).filter(
    (dial) => dial.blocked === blocked && dial.from in observed.hosts && dial.to in observed.hosts,
  );
  return dials.map(({ from, to, port, cause }) => ({
    node: name,
    found: `${blocked ? `${from} cannot connect` : `it is not known whether ${from} can connect`} to etcd's peer port ${port} on ${to}: ${cause}`,
    remedy: `${blocked ? "Open" : "Make sure of"} that port between them, in the firewall of each and in any on the way.`,
  }));
}

/** What could not be read of the runtime, on the newcomer or on its sibling. */
export function runtimeWarnings({ cluster, node, sourceNode }: Cloning): Problem[] {
  const faults = [node, sourceNode].flatMap(({ name }) => {
    const { runtime, runtimeFault } = cluster.observed.installed?.[name] ?? {};
    return present([runtimeFault, runtime?.settings[reachRuntime(sourceNode).runtime]?.fault]).map(
      (fault) => `${name}: ${fault}`,
    );
  });
  return faults.map((fault) => ({
    node: node.name,
    found: `its container runtime could not be compared with ${sourceNode.name}'s (${fault.replace(/\.$/, "")}).`,
    remedy: "Make sure that it serves the CRI, with the same cgroup driver.",
  }));
}
