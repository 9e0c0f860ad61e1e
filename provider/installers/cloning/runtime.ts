// Whether a newcomer's runtime and network can carry the kubelet and the member that it is given.
import { basename } from "node:path";
import { kubeletSetting, runtimeSocketOf } from "../../analyze/runtime.ts";
import type { Cloning } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { isVendorFile } from "../../formats/paths.ts";
import type { Situation } from "../../model/cluster-state.ts";
import type { Shipment } from "../../model/edits.ts";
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
function missingDropIns({ host, template }: Cloning, shipments: readonly Shipment[]): string[] {
  const { unit = "kubelet", definition = [] } = template.components.kubelet ?? {};
  const own = [
    ...(host.units[unit]?.files ?? []).filter((path) => path in host.files),
    ...shipments.flatMap((one) => one.settings),
  ];
  return definition.filter(
    (path) =>
      isVendorFile(path) &&
      /^(ExecStart|Environment)/m.test(template.files[path]?.content ?? "") &&
      !own.some((other) => basename(other) === basename(path)),
  );
}

export function runtimeChecks(cloning: Cloning, shipments: readonly Shipment[]): Check[] {
  const { situation, host, template } = cloning;
  const { runtime } = reachRuntime(template);
  const unit = runtime.replace("-", "");
  const socket = runtimeSocketOf(template);
  const [ours, theirs] = [host, template].map(({ name }) => situation.facts.kits?.[name]?.runtime);
  const isStarted = (name: string): boolean => shipments.some(({ units }) => units.includes(name));
  const isStopped = Boolean(template.units[unit]?.active) && !host.units[unit]?.active && !isStarted(unit);
  const [server, serverUnit] = socket.includes("cri-docker") ? ["cri-dockerd", "cri-docker"] : [unit, unit];
  // A runtime that is started with its sibling's settings is not judged by those that it has now.
  const getsSettings =
    isStarted(unit) &&
    shipments.some(({ settings }) => settings.some((path) => /(config\.toml|daemon\.json)$/.test(path)));
  const { cgroupDriver, withoutCri } = (getsSettings ? undefined : ours?.settings[runtime]) ?? {};
  const kubelets = kubeletSetting(template, "cgroup-driver", "cgroupDriver") ?? "cgroupfs";
  // A kubelet that asks its runtime for the driver ignores its own setting, so what works on the sibling will do too.
  const wanted = theirs?.settings[runtime]?.cgroupDriver ?? kubelets;
  const dropIns = host.kubeletVersion ? missingDropIns(cloning, shipments) : [];
  const resolver = missingResolver(cloning);
  return [
    [isStopped, `${unit} is not running.`, `Install and start it, set up as on ${template.name}.`],
    [
      !isStopped &&
        !isStarted(serverUnit) &&
        ours?.sockets.includes(socket) === false &&
        (theirs?.sockets.includes(socket) ?? true),
      `${server} is not running: nothing listens at ${socket}.`,
      `Install and start it, set up as on ${template.name}.`,
    ],
    [
      withoutCri,
      `containerd's CRI plugin is off: ${withoutCri}.`,
      `Give it ${template.name}'s /etc/containerd/config.toml, and restart containerd.`,
    ],
    [
      cgroupDriver && ![wanted, kubelets].includes(cgroupDriver),
      `${unit} uses the cgroup driver ${cgroupDriver}, but the kubelet as set up on ${template.name} needs ${wanted}.`,
      `Set ${DRIVER_SETTING[runtime](wanted)}, and restart ${unit}.`,
    ],
    [
      dropIns.length > 0,
      `its kubelet's unit lacks ${dropIns.join(", ")}, and would not read the cluster's settings.`,
      `Install the package that has it on ${template.name}, usually kubeadm ${template.kubeletVersion}, and run \`systemctl daemon-reload\`.`,
    ],
    [
      resolver,
      `it lacks ${resolver}, where the kubelet looks for its pods' name servers.`,
      `Make it as on ${template.name}.`,
    ],
  ];
}

/** `blocked` asks for the connections that are known to fail, and otherwise for those of which nothing is known. */
export function peerPortProblems({ facts }: Situation, { name }: NodeSpec, blocked: boolean): Problem[] {
  const dials = (facts.kits?.[name]?.failedDials ?? []).filter(
    (dial) => dial.blocked === blocked && dial.from in facts.hosts && dial.to in facts.hosts,
  );
  return dials.map(({ from, to, port, cause }) => ({
    node: name,
    found: `${blocked ? `${from} cannot connect` : `it is not known whether ${from} can connect`} to etcd's peer port ${port} on ${to}: ${cause}`,
    remedy: `${blocked ? "Open" : "Make sure of"} that port between them, in the firewall of each and in any on the way.`,
  }));
}

/** What could not be read of the runtime, on the newcomer or on its sibling. */
export function runtimeWarnings({ situation, node, template }: Cloning): Problem[] {
  const faults = [node, template].flatMap(({ name }) => {
    const { runtime, runtimeFault } = situation.facts.kits?.[name] ?? {};
    return present([runtimeFault, runtime?.settings[reachRuntime(template).runtime]?.fault]).map(
      (fault) => `${name}: ${fault}`,
    );
  });
  return faults.map((fault) => ({
    node: node.name,
    found: `its container runtime could not be compared with ${template.name}'s (${fault.replace(/\.$/, "")}).`,
    remedy: "Make sure that it serves the CRI, with the same cgroup driver.",
  }));
}
