import { basename } from "node:path";
import { missingComponents } from "../../analyze/nodes.ts";
import { cloningFor } from "../../analyze/source-node.ts";
import { unique } from "../../collections.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import type { Shipment } from "../../model/edits.ts";
import { type KitFile, RUNTIME_UNITS } from "../../model/software.ts";
import { copySoftware, describeShipment } from "../../operations/host/copy-software.ts";
import { type Step, step } from "../../operations/operation.ts";
import { reachRuntime } from "../../scripts/etcd-tools.ts";
import type { NodeSpec } from "../../spec/spec.ts";

/** What a newcomer lacks, and who can supply it. */
export interface Shortfall {
  readonly purpose: string;
  readonly shipment: Shipment;
  /** Packages that only the operator can install, each with the sibling's version. */
  readonly packages: readonly string[];
  /** How much disk the shipment takes. */
  readonly bytes: number;
  /** Why the sibling's images, which it would get, could not be listed. */
  readonly imagesFault?: string;
}

const ESSENTIAL = ["etcd", "kubelet", "containerd", "dockerd", "cri-dockerd", "crio", "runc"];

const nameOf = ({ path }: KitFile): string => basename(path);
const isProgram = ({ path, mode }: KitFile): boolean => (parseInt(mode, 8) & 0o100) !== 0 && /\/s?bin\b/.test(path);

function shortfallOf(situation: Situation, node: NodeSpec, of: "etcd" | "kubelet"): Shortfall[] {
  const { distro, facts } = situation;
  const { template } = cloningFor(situation, node, of) ?? {};
  const [theirs, ours] = [facts.kits?.[template?.name ?? ""], facts.kits?.[node.name]];
  if (!template || template !== facts.hosts[template.name] || !theirs?.files || !ours?.files) return [];
  const isMasters = (name: string): boolean => CONTROL_PLANE.some((one) => one === name);
  const needed = theirs.files.filter(
    (file) =>
      nameOf(file).startsWith("etcd") === (of === "etcd") &&
      (node.roles.includes("control-plane") || !isMasters(nameOf(file))),
  );
  // A program on PATH may lie elsewhere on the newcomer. One that is there is never replaced.
  const lacking = needed.filter(
    (file) =>
      !ours.files?.some(
        (own) => own.path === file.path || (file.package && isProgram(file) && nameOf(own) === nameOf(file)),
      ),
  );
  const packaged = lacking.filter((file) => file.package && isProgram(file));
  const isLoose = needed.some((file) => nameOf(file) === of && !file.package);
  const loose = isLoose ? lacking.filter((file) => !file.package) : [];
  const programs = loose.filter(isProgram);
  const isBare = of === "kubelet" && programs.some((file) => nameOf(file) === "kubelet");
  const systemFiles = isBare
    ? (distro.systemFiles ?? []).filter((path) => theirs.files?.some((file) => file.path === path))
    : [];
  const isLooseUnit = (name: string): boolean =>
    needed.some(({ path, package: owner }) => path === template.units[name]?.files[0] && !owner);
  const units = RUNTIME_UNITS.filter(
    (name) =>
      of === "kubelet" &&
      isLoose &&
      template.units[name]?.active &&
      isLooseUnit(name) &&
      !facts.hosts[node.name]?.units[name]?.active,
  );
  // A runtime that does not run yet lists nothing. The step looks again, once it does.
  const needsImages = of === "kubelet" && isLoose;
  const images = needsImages ? (theirs.images ?? []).filter((image) => !ours.images?.includes(image)) : [];
  return [
    {
      purpose: of === "etcd" ? of : "Kubernetes",
      shipment: {
        from: template.name,
        settings: unique([...loose.filter((file) => !isProgram(file)).map(({ path }) => path), ...systemFiles]),
        programs,
        units,
        runtime: reachRuntime(template).runtime,
        images,
      },
      packages: packaged.some((file) => ESSENTIAL.includes(nameOf(file)))
        ? unique(packaged.flatMap((file) => file.package ?? []))
        : [],
      // An image is stored packed and unpacked.
      bytes: programs.reduce((sum, { bytes }) => sum + bytes, images.length > 0 ? 3 * (theirs.imageBytes ?? 0) : 0),
      imagesFault: needsImages ? theirs.imagesFault : undefined,
    },
  ];
}

export function shortfallsOf(situation: Situation, node: NodeSpec): Shortfall[] {
  const { facts, course } = situation;
  const host = facts.hosts[node.name];
  if (!host) return [];
  const joinsEtcd = course.joining.includes(node) || course.refound?.node === node;
  const runsUnit = joinsEtcd && cloningFor(situation, node, "etcd")?.template.components.etcd?.unit;
  return [
    ...(runsUnit ? shortfallOf(situation, node, "etcd") : []),
    ...(missingComponents(node, host).length > 0 ? shortfallOf(situation, node, "kubelet") : []),
  ];
}

export function provisionSteps(situation: Situation, node: NodeSpec): Step[] {
  return shortfallsOf(situation, node)
    .filter(({ shipment }) => describeShipment(shipment).length > 0)
    .map(({ shipment, purpose }) => step(situation, copySoftware, { node: node.name, shipment, purpose }));
}
