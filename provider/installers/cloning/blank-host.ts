import { basename } from "node:path";
import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { missingComponents, removesRole } from "../../analyze/nodes.ts";
import { type Cloning, cloningFor } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { isInside } from "../../formats/paths.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { ComponentName } from "../../model/component.ts";
import type { SoftwareToCopy } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import { disagreementRefusals } from "../../plan/preflight/disagreements.ts";
import { type Check, failures, listOf, type Problem } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { addonsOf, addonSource, endpointServicesOf, isWhole, othersWith, settingsOf } from "./addons.ts";
import { peerPortProblems, runtimeChecks, runtimeWarnings } from "./runtime.ts";
import { type MissingSoftware, missingSoftware } from "./software.ts";

const CLOCK_TOLERANCE = 5 * 60_000;
const SPARE_DISK = 256 * MEBIBYTE;

function isCopied(softwareToCopy: readonly SoftwareToCopy[], program: string): boolean {
  return softwareToCopy.some(({ programs }) => programs.some(({ path }) => basename(path) === program));
}

function kubeletChecks({ host, sourceNode }: Cloning, softwareToCopy: readonly SoftwareToCopy[]): Check[] {
  const brings = (program: string): boolean => isCopied(softwareToCopy, program);
  const { name, kubeletVersion: version } = sourceNode;
  const usesKubeadm = sourceNode.components.kubelet?.definition.some((path) => path.includes("kubeadm"));
  return [
    [
      !brings("kubelet") && !host.kubeletVersion,
      "the kubelet is not installed.",
      `Install ${usesKubeadm ? "kubelet, kubeadm and kubectl" : "kubelet"} ${version}, as on ${name}.`,
    ],
    [
      Boolean(host.kubeletVersion) && host.kubeletVersion !== version,
      `its kubelet version is ${host.kubeletVersion}, but ${name}'s is ${version}.`,
      `Install ${version}.`,
    ],
    [
      host.swap && !sourceNode.swap,
      `swap is on, but off on ${name}.`,
      "Run `swapoff -a`, and take swap out of /etc/fstab.",
    ],
    [
      !host.forwarding &&
        sourceNode.forwarding &&
        !softwareToCopy.some(({ settings }) => settings.some((path) => path.includes("sysctl"))),
      `IP forwarding is off, but on on ${name}.`,
      "Set net.ipv4.ip_forward=1 under /etc/sysctl.d, and run `sysctl --system`.",
    ],
  ];
}

function componentChecks(cloning: Cloning, name: ComponentName, softwareToCopy: readonly SoftwareToCopy[]): Check[] {
  const { host, sourceNode, cluster } = cloning;
  const component = sourceNode.components[name];
  const skew = Math.abs(host.clockOffset - sourceNode.clockOffset);
  const isLive = sourceNode === cluster.observed.hosts[sourceNode.name];
  const large = sourceNode.oversized.filter(
    (path) => component?.mounts.some((mount) => isInside(path, mount.path)) && !host.oversized.includes(path),
  );
  const services =
    name === "kube-apiserver"
      ? endpointServicesOf(cluster, sourceNode).filter((service) => sourceNode.units[service.name]?.active)
      : [];
  const programs = [
    ...(name === "etcd" && component?.unit ? [basename(component.program)] : []),
    ...services.map((one) => one.name),
  ];
  return [
    [
      isLive && skew > CLOCK_TOLERANCE,
      `its clock is ${Math.round(skew / 60_000)} minutes off ${sourceNode.name}'s.`,
      "Set its clock.",
    ],
    [
      large.length > 0,
      `${name} mounts ${large.join(", ")}, which is too large to copy (over 1 MiB).`,
      `Copy it from ${sourceNode.name} first.`,
    ],
    ...programs.map((program): Check => [
      !host.programs.includes(program) && !isCopied(softwareToCopy, program),
      `${program} is not installed.`,
      `Install the version that ${sourceNode.name} has.`,
    ]),
    ...(name === "kubelet"
      ? [...kubeletChecks(cloning, softwareToCopy), ...runtimeChecks(cloning, softwareToCopy)]
      : []),
  ];
}

function roomRefusals(
  { observed, membershipPlan }: ClusterState,
  node: NodeSpec,
  host: Host,
  lacks: readonly MissingSoftware[],
): Problem[] {
  const data = membershipPlan.joining.includes(node)
    ? Object.values(observed.hosts).map(({ etcdData }) => etcdData?.bytes ?? 0)
    : [];
  const needed = lacks.reduce((sum, { bytes }) => sum + bytes, Math.max(0, ...data) + SPARE_DISK);
  const found = `joining takes ${mebibytes(needed)} of disk, and ${mebibytes(host.freeBytes)} are free under /var/lib.`;
  return host.freeBytes < needed
    ? [{ node: node.name, found, remedy: "Free some space, or give it a larger disk." }]
    : [];
}

function balancerRefusals(cluster: ClusterState, node: NodeSpec, host: Host): Problem[] {
  const { distro } = cluster;
  const { sourceNode } = cloningFor(cluster, node, "kubelet") ?? {};
  const balancers = addonsOf(cluster).filter(
    (one) => one.belongsOn(node) && settingsOf(one).some((path) => hostServiceOf(path)?.kind === "balancer"),
  );
  if (!sourceNode || !distro.localBalancer?.(sourceNode)) return [];
  // An installer may offer several kinds, of which a cluster has one.
  if (balancers.some((one) => isWhole(host, one) || addonSource(cluster, node, one))) return [];
  const [found] = balancers.flatMap((balancer) =>
    othersWith(cluster, node, balancer).map((donor) => ({ balancer, donor: donor.node.name })),
  );
  if (found) {
    const named = node.balancerFrom ? `, and ${node.balancerFrom} is none that answers` : "";
    return [
      {
        node: node.name,
        found: `it needs its own ${found.balancer.name}, which only workers have${named}.`,
        remedy: `Name one that you trust with this host, such as balancerFrom: ${found.donor}`,
      },
    ];
  }
  // With no host left that has one, nothing tells which kind it was.
  const kinds = balancers.map(({ name }) => name).join(" or ");
  const files = balancers.map((balancer) => listOf(balancer.files)).join(", or else ");
  return failures(node.name, [
    [
      balancers.length > 0,
      `it needs its own ${kinds}, and no host that answers has one to copy.`,
      `Bring such a host back, add this one with ${distro.name}, or give it ${files}.`,
    ],
  ]);
}

function siblingChecks(cloning: Cloning | undefined, name: ComponentName): Check[] {
  if (!cloning) {
    const remedy = "Bring a master back, or name a file from `kubemend backup` under kubemend:restore.";
    return [[true, "it has to be set up like a sibling, but no host that answers can serve as one.", remedy]];
  }
  const { host, sourceNode } = cloning;
  return [
    [
      host.architecture !== sourceNode.architecture,
      `it is ${host.architecture}, but ${sourceNode.name} is ${sourceNode.architecture}.`,
      "Use a machine of the same architecture.",
    ],
    [
      name === "etcd" && sourceNode.components.etcd?.flags["config-file"] !== undefined,
      `${sourceNode.name}'s etcd takes its settings from a YAML file, which kubemend can move but not copy.`,
      "Put them into flags or an environment file.",
    ],
  ];
}

function neededOn(cluster: ClusterState, node: NodeSpec, host: Host): ComponentName[] {
  const { membershipPlan } = cluster;
  const joinsEtcd =
    membershipPlan.joining.includes(node) || (membershipPlan.newCluster?.node === node && !host.components.etcd);
  return [...(joinsEtcd ? (["etcd"] as const) : []), ...missingComponents(node, host)];
}

/** Without both lists, neither what it lacks nor how it can get that is known. */
function unlisted(cluster: ClusterState, node: NodeSpec, needed: readonly ComponentName[]): Problem[] {
  const templates = present(needed.map((name) => cloningFor(cluster, node, name)?.sourceNode.name));
  return unique(templates.length > 0 ? [node.name, ...templates] : []).flatMap((name) =>
    failures(name, [
      [
        cluster.observed.installed?.[name]?.filesFault,
        `its programs could not be listed, which ${node.name}'s join needs: ${cluster.observed.installed?.[name]?.filesFault}`,
        "Mend that, and try again.",
      ],
    ]),
  );
}

/** What a host lacks for its join, and a command on it could supply. */
function shortcomings(cluster: ClusterState, node: NodeSpec, host: Host): Problem[] {
  const needed = neededOn(cluster, node, host);
  const unknown = unlisted(cluster, node, needed);
  if (unknown.length > 0) return unknown;
  const lacks = missingSoftware(cluster, node);
  const packages = unique(lacks.flatMap((one) => one.packages));
  if (packages.length > 0) {
    const found = `it lacks programs that ${lacks[0]?.software.from} has from packages.`;
    return [{ node: node.name, found, remedy: `Install these, in the same versions: ${packages.join(", ")}.` }];
  }
  const softwareToCopy = lacks.map(({ software }) => software);
  const checks = needed.flatMap((name) => {
    const cloning = cloningFor(cluster, node, name);
    return cloning ? componentChecks(cloning, name, softwareToCopy) : [];
  });
  if (needed.length === 0) return [];
  return [
    ...failures(node.name, checks),
    ...(needed.includes("etcd") ? peerPortProblems(cluster, node, true) : []),
    ...roomRefusals(cluster, node, host, lacks),
  ];
}

/** A host that is to join must be able to run what it is given. */
export function joinRefusals(cluster: ClusterState, node: NodeSpec, host: Host): Problem[] {
  const needed = neededOn(cluster, node, host);
  return [
    ...failures(
      node.name,
      needed.flatMap((name) => siblingChecks(cloningFor(cluster, node, name), name)),
    ),
    ...[...needed, ...(undefinedMembers(cluster).includes(node) ? (["etcd"] as const) : [])].flatMap((name) => {
      const cloning = cloningFor(cluster, node, name);
      return cloning ? disagreementRefusals(cloning, name) : [];
    }),
    ...(node.awaitsCommand ? [] : shortcomings(cluster, node, host)),
    ...(needed.length > 0 || removesRole(cluster, node, "control-plane") ? balancerRefusals(cluster, node, host) : []),
  ];
}

/** What could not be found out of a newcomer, and would show only while it joins. */
export function uncheckedWarnings(cluster: ClusterState): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) => {
    const needed = neededOn(cluster, node, host);
    const cloning = needed.includes("kubelet") ? cloningFor(cluster, node, "kubelet") : undefined;
    const images = missingSoftware(cluster, node).map(({ imagesFault, software }): Check => [
      imagesFault,
      `it has to pull its images, since ${software.from}'s could not be listed: ${imagesFault}`,
      "Without a registry, mend that first.",
    ]);
    return [
      ...(cloning ? runtimeWarnings(cloning) : []),
      ...(needed.includes("etcd") ? peerPortProblems(cluster, node, false) : []),
      ...failures(node.name, images),
    ];
  });
}

/** What `joinRefusals` leaves to a node's `before` command. The runner plans again after that, and then refuses. */
export function leftToCommands(cluster: ClusterState): Problem[] {
  return reachable(cluster)
    .flatMap(({ node, host }) => (node.awaitsCommand ? shortcomings(cluster, node, host) : []))
    .map((problem) => ({
      ...problem,
      found: `${problem.found} That is left to its before command, and checked after it.`,
    }));
}
