import { basename } from "node:path";
import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { loses, missingComponents } from "../../analyze/nodes.ts";
import { type Cloning, cloningFor } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { isInside } from "../../formats/paths.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { ComponentName } from "../../model/component.ts";
import type { Shipment } from "../../model/edits.ts";
import type { HostFacts } from "../../model/host.ts";
import { disagreementRefusals } from "../../plan/preflight/disagreements.ts";
import { type Check, failures, type Problem } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { companionSource, endpointServicesOf, othersWith } from "./addons.ts";
import { peerPortProblems, runtimeChecks, runtimeWarnings } from "./runtime.ts";
import { type Shortfall, shortfallsOf } from "./software.ts";

const CLOCK_TOLERANCE = 5 * 60_000;
const SPARE_DISK = 256 * MEBIBYTE;

function isShipped(shipments: readonly Shipment[], program: string): boolean {
  return shipments.some(({ programs }) => programs.some(({ path }) => basename(path) === program));
}

function kubeletChecks({ host, template }: Cloning, shipments: readonly Shipment[]): Check[] {
  const brings = (program: string): boolean => isShipped(shipments, program);
  const { name, kubeletVersion: version } = template;
  const usesKubeadm = template.components.kubelet?.definition.some((path) => path.includes("kubeadm"));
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
      host.swap && !template.swap,
      `swap is on, but off on ${name}.`,
      "Run `swapoff -a`, and take swap out of /etc/fstab.",
    ],
    [
      !host.forwarding &&
        template.forwarding &&
        !shipments.some(({ settings }) => settings.some((path) => path.includes("sysctl"))),
      `IP forwarding is off, but on on ${name}.`,
      "Set net.ipv4.ip_forward=1 under /etc/sysctl.d, and run `sysctl --system`.",
    ],
  ];
}

function componentChecks(cloning: Cloning, name: ComponentName, shipments: readonly Shipment[]): Check[] {
  const { host, template, situation } = cloning;
  const component = template.components[name];
  const skew = Math.abs(host.clockOffset - template.clockOffset);
  const isLive = template === situation.facts.hosts[template.name];
  const large = template.oversized.filter(
    (path) => component?.mounts.some((mount) => isInside(path, mount.path)) && !host.oversized.includes(path),
  );
  const services =
    name === "kube-apiserver"
      ? endpointServicesOf(situation, template).filter((service) => template.units[service.name]?.active)
      : [];
  const programs = [
    ...(name === "etcd" && component?.unit ? [basename(component.program)] : []),
    ...services.map((one) => one.name),
  ];
  return [
    [
      isLive && skew > CLOCK_TOLERANCE,
      `its clock is ${Math.round(skew / 60_000)} minutes off ${template.name}'s.`,
      "Set its clock.",
    ],
    [
      large.length > 0,
      `${name} mounts ${large.join(", ")}, which is too large to copy (over 1 MiB).`,
      `Copy it from ${template.name} first.`,
    ],
    ...programs.map((program): Check => [
      !host.programs.includes(program) && !isShipped(shipments, program),
      `${program} is not installed.`,
      `Install the version that ${template.name} has.`,
    ]),
    ...(name === "kubelet" ? [...kubeletChecks(cloning, shipments), ...runtimeChecks(cloning, shipments)] : []),
  ];
}

function roomRefusals(
  { facts, course }: Situation,
  node: NodeSpec,
  host: HostFacts,
  shortfalls: readonly Shortfall[],
): Problem[] {
  const data = course.joining.includes(node)
    ? Object.values(facts.hosts).map(({ etcdData }) => etcdData?.bytes ?? 0)
    : [];
  const needed = shortfalls.reduce((sum, { bytes }) => sum + bytes, Math.max(0, ...data) + SPARE_DISK);
  const found = `joining takes ${mebibytes(needed)} of disk, and ${mebibytes(host.freeBytes)} are free under /var/lib.`;
  return host.freeBytes < needed
    ? [{ node: node.name, found, remedy: "Free some space, or give it a larger disk." }]
    : [];
}

function balancerRefusals(situation: Situation, node: NodeSpec): Problem[] {
  const { distro } = situation;
  const { template } = cloningFor(situation, node, "kubelet") ?? {};
  const balancers = (distro.companions ?? []).filter(
    (one) => one.belongsOn(node) && hostServiceOf(one.files[0] ?? "")?.kind === "balancer",
  );
  if (!template || !distro.localBalancer?.(template)) return [];
  return balancers
    .filter((one) => !companionSource(situation, node, one))
    .map((balancer) => {
      const [donor] = othersWith(situation, node, balancer);
      const needs = `it needs its own ${balancer.name}`;
      return donor
        ? {
            node: node.name,
            found: `${needs}, which only workers have${node.balancerFrom ? `, and ${node.balancerFrom} is none that answers` : ""}.`,
            remedy: `Name one that you trust with this host, such as balancerFrom: ${donor.node.name}`,
          }
        : {
            node: node.name,
            found: `${needs}, and no host that answers has one to copy.`,
            remedy: `Bring such a host back, or add this one with ${distro.name}.`,
          };
    });
}

function siblingChecks(cloning: Cloning | undefined, name: ComponentName): Check[] {
  if (!cloning) {
    const remedy = "Bring a master back, or name a file from `kubemend backup` under kubemend:restore.";
    return [[true, "it has to be set up like a sibling, but no host that answers can serve as one.", remedy]];
  }
  const { host, template } = cloning;
  return [
    [
      host.architecture !== template.architecture,
      `it is ${host.architecture}, but ${template.name} is ${template.architecture}.`,
      "Use a machine of the same architecture.",
    ],
    [
      name === "etcd" && template.components.etcd?.flags["config-file"] !== undefined,
      `${template.name}'s etcd takes its settings from a YAML file, which kubemend can move but not copy.`,
      "Put them into flags or an environment file.",
    ],
  ];
}

function neededOn(situation: Situation, node: NodeSpec, host: HostFacts): ComponentName[] {
  const { course } = situation;
  const joinsEtcd = course.joining.includes(node) || (course.refound?.node === node && !host.components.etcd);
  return [...(joinsEtcd ? (["etcd"] as const) : []), ...missingComponents(node, host)];
}

/** Without both lists, neither what it lacks nor how it can get that is known. */
function unlisted(situation: Situation, node: NodeSpec, needed: readonly ComponentName[]): Problem[] {
  const templates = present(needed.map((name) => cloningFor(situation, node, name)?.template.name));
  return unique(templates.length > 0 ? [node.name, ...templates] : []).flatMap((name) =>
    failures(name, [
      [
        situation.facts.kits?.[name]?.filesFault,
        `its programs could not be listed, which ${node.name}'s join needs: ${situation.facts.kits?.[name]?.filesFault}`,
        "Mend that, and try again.",
      ],
    ]),
  );
}

/** What a host lacks for its join, and a command on it could supply. */
function shortcomings(situation: Situation, node: NodeSpec, host: HostFacts): Problem[] {
  const needed = neededOn(situation, node, host);
  const unknown = unlisted(situation, node, needed);
  if (unknown.length > 0) return unknown;
  const shortfalls = shortfallsOf(situation, node);
  const packages = unique(shortfalls.flatMap((one) => one.packages));
  if (packages.length > 0) {
    const found = `it lacks programs that ${shortfalls[0]?.shipment.from} has from packages.`;
    return [{ node: node.name, found, remedy: `Install these, in the same versions: ${packages.join(", ")}.` }];
  }
  const shipments = shortfalls.map(({ shipment }) => shipment);
  const checks = needed.flatMap((name) => {
    const cloning = cloningFor(situation, node, name);
    return cloning ? componentChecks(cloning, name, shipments) : [];
  });
  if (needed.length === 0) return [];
  return [
    ...failures(node.name, checks),
    ...(needed.includes("etcd") ? peerPortProblems(situation, node, true) : []),
    ...roomRefusals(situation, node, host, shortfalls),
  ];
}

/** A host that is to join must be able to run what it is given. */
export function joinRefusals(situation: Situation, node: NodeSpec, host: HostFacts): Problem[] {
  const needed = neededOn(situation, node, host);
  return [
    ...failures(
      node.name,
      needed.flatMap((name) => siblingChecks(cloningFor(situation, node, name), name)),
    ),
    ...[...needed, ...(undefinedMembers(situation).includes(node) ? (["etcd"] as const) : [])].flatMap((name) => {
      const cloning = cloningFor(situation, node, name);
      return cloning ? disagreementRefusals(cloning, name) : [];
    }),
    ...(node.awaitsCommand ? [] : shortcomings(situation, node, host)),
    ...(needed.length > 0 || loses(situation, node, "control-plane") ? balancerRefusals(situation, node) : []),
  ];
}

/** What could not be found out of a newcomer, and would show only while it joins. */
export function uncheckedWarnings(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) => {
    const needed = neededOn(situation, node, host);
    const cloning = needed.includes("kubelet") ? cloningFor(situation, node, "kubelet") : undefined;
    const images = shortfallsOf(situation, node).map(({ imagesFault, shipment }): Check => [
      imagesFault,
      `it has to pull its images, since ${shipment.from}'s could not be listed: ${imagesFault}`,
      "Without a registry, mend that first.",
    ]);
    return [
      ...(cloning ? runtimeWarnings(cloning) : []),
      ...(needed.includes("etcd") ? peerPortProblems(situation, node, false) : []),
      ...failures(node.name, images),
    ];
  });
}

/** What `joinRefusals` leaves to a node's `before` command. The runner plans again after that, and then refuses. */
export function leftToCommands(situation: Situation): Problem[] {
  return reachable(situation)
    .flatMap(({ node, host }) => (node.awaitsCommand ? shortcomings(situation, node, host) : []))
    .map((problem) => ({
      ...problem,
      found: `${problem.found} That is left to its before command, and checked after it.`,
    }));
}
