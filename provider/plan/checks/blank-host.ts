import { basename } from "node:path";
import { runtimeOf } from "../../clients/etcd-tools.ts";
import { HOST_SERVICES } from "../../distros/host-services.ts";
import type { Problem } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { isInside } from "../../survey/components.ts";
import type { ComponentName, HostFacts } from "../../survey/facts.ts";
import { type Cloning, cloningFor } from "../files/template.ts";
import { missingComponents, type Situation } from "../situation/situation.ts";

const CLOCK_TOLERANCE = 5 * 60_000;

type Check = [failed: boolean, found: string, remedy: string];

function kubeletChecks({ host, template }: Cloning): Check[] {
  const { name, kubeletVersion: version } = template;
  const runtime = runtimeOf(template.components.kubelet?.flags ?? {}, template).replace("-", "");
  return [
    [
      !host.kubeletVersion || !host.units.kubelet,
      "the kubelet is not installed.",
      `Install kubelet, kubeadm and kubectl ${version}, as on ${name}.`,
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
      !host.forwarding && template.forwarding,
      `IP forwarding is off, but on on ${name}.`,
      "Set net.ipv4.ip_forward=1 under /etc/sysctl.d, and run `sysctl --system`.",
    ],
    [
      Boolean(template.units[runtime]?.active) && !host.units[runtime]?.active,
      `${runtime} is not running.`,
      `Install and start it, set up as on ${name}.`,
    ],
  ];
}

function componentChecks(cloning: Cloning, name: ComponentName): Check[] {
  const { host, template, situation } = cloning;
  const component = template.components[name];
  const skew = Math.abs(host.clockOffset - template.clockOffset);
  const isLive = template === situation.facts.hosts[template.name];
  const large = template.oversized.filter(
    (path) => component?.mounts.some((mount) => isInside(path, mount.path)) && !host.oversized.includes(path),
  );
  const services = HOST_SERVICES.filter((service) => name === "kube-apiserver" && template.units[service.name]?.active);
  const programs = [
    ...(name === "etcd" && component?.unit ? [basename(component.program)] : []),
    ...services.map((one) => one.name),
  ];
  return [
    [
      host.architecture !== template.architecture,
      `it is ${host.architecture}, but ${template.name} is ${template.architecture}.`,
      "Use a machine of the same architecture.",
    ],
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
      !host.programs.includes(program),
      `${program} is not installed.`,
      `Install the version that ${template.name} has.`,
    ]),
    ...(name === "kubelet" ? kubeletChecks(cloning) : []),
  ];
}

/** A host that is to join must be able to run what it is given. */
export function joinRefusals(situation: Situation, node: NodeSpec, host: HostFacts): Problem[] {
  const { course } = situation;
  const joinsEtcd = course.joining.includes(node) || (course.refound?.node === node && !host.components.etcd);
  const needed: ComponentName[] = [...(joinsEtcd ? (["etcd"] as const) : []), ...missingComponents(node, host)];
  return needed.flatMap((name): Problem[] => {
    const cloning = cloningFor(situation, node, name);
    if (!cloning) {
      const remedy = "Bring a master back, or name a file from `kubemend backup` under kubemend:restore.";
      return [
        {
          node: node.name,
          found: "it has to be set up like a sibling, but no host that answers can serve as one.",
          remedy,
        },
      ];
    }
    return componentChecks(cloning, name).flatMap(([failed, found, remedy]) =>
      failed ? [{ node: node.name, found, remedy }] : [],
    );
  });
}
