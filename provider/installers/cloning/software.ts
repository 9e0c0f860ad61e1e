import { basename } from "node:path";
import { missingComponents } from "../../analyze/nodes.ts";
import { cloningFor } from "../../analyze/source-node.ts";
import { unique } from "../../collections.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import type { SoftwareToCopy } from "../../model/edits.ts";
import { type InstalledFile, RUNTIME_UNITS } from "../../model/software.ts";
import { copySoftware, describeSoftware } from "../../operations/host/copy-software.ts";
import { type Step, step } from "../../operations/operation.ts";
import { reachRuntime } from "../../scripts/etcd-tools.ts";
import type { NodeSpec } from "../../spec/spec.ts";

/** What a newcomer lacks, and who can supply it. */
export interface MissingSoftware {
  readonly purpose: string;
  readonly software: SoftwareToCopy;
  /** Packages that only the operator can install, each with the sibling's version. */
  readonly packages: readonly string[];
  /** How much disk the shipment takes. */
  readonly bytes: number;
  /** Why the sibling's images, which it would get, could not be listed. */
  readonly imagesFault?: string;
}

const ESSENTIAL = ["etcd", "kubelet", "containerd", "dockerd", "cri-dockerd", "crio", "runc"];

const nameOf = ({ path }: InstalledFile): string => basename(path);
const isProgram = ({ path, mode }: InstalledFile): boolean =>
  (parseInt(mode, 8) & 0o100) !== 0 && /\/s?bin\b/.test(path);

function missingSoftwareFor(cluster: ClusterState, node: NodeSpec, of: "etcd" | "kubelet"): MissingSoftware[] {
  const { distro, observed } = cluster;
  const { sourceNode } = cloningFor(cluster, node, of) ?? {};
  const [theirs, ours] = [observed.installed?.[sourceNode?.name ?? ""], observed.installed?.[node.name]];
  if (!sourceNode || sourceNode !== observed.hosts[sourceNode.name] || !theirs?.files || !ours?.files) return [];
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
    needed.some(({ path, package: owner }) => path === sourceNode.units[name]?.files[0] && !owner);
  const units = RUNTIME_UNITS.filter(
    (name) =>
      of === "kubelet" &&
      isLoose &&
      sourceNode.units[name]?.active &&
      isLooseUnit(name) &&
      !observed.hosts[node.name]?.units[name]?.active,
  );
  // A runtime that does not run yet lists nothing. The step looks again, once it does.
  const needsImages = of === "kubelet" && isLoose;
  const images = needsImages ? (theirs.images ?? []).filter((image) => !ours.images?.includes(image)) : [];
  return [
    {
      purpose: of === "etcd" ? of : "Kubernetes",
      software: {
        from: sourceNode.name,
        settings: unique([...loose.filter((file) => !isProgram(file)).map(({ path }) => path), ...systemFiles]),
        programs,
        units,
        runtime: reachRuntime(sourceNode).runtime,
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

export function missingSoftware(cluster: ClusterState, node: NodeSpec): MissingSoftware[] {
  const { observed, membershipPlan } = cluster;
  const host = observed.hosts[node.name];
  if (!host) return [];
  const joinsEtcd = membershipPlan.joining.includes(node) || membershipPlan.newCluster?.node === node;
  const runsUnit = joinsEtcd && cloningFor(cluster, node, "etcd")?.sourceNode.components.etcd?.unit;
  return [
    ...(runsUnit ? missingSoftwareFor(cluster, node, "etcd") : []),
    ...(missingComponents(node, host).length > 0 ? missingSoftwareFor(cluster, node, "kubelet") : []),
  ];
}

export function provisionSteps(cluster: ClusterState, node: NodeSpec): Step[] {
  return missingSoftware(cluster, node)
    .filter(({ software }) => describeSoftware(software).length > 0)
    .map(({ software, purpose }) => step(cluster, copySoftware, { node: node.name, software, purpose }));
}
