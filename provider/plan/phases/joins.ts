import { openNodeChanges } from "../../analyze/nodes.ts";
import { cloningFor } from "../../analyze/source-node.ts";
import { type Component, MASTER_PARTS } from "../../model/component.ts";
import { type NodeWithHost, runsSteadily } from "../../model/host.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { type Stage, type Step, step } from "../../operations/operation.ts";
import type { Schedule } from "../schedule.ts";

interface Joiner {
  readonly target: NodeWithHost;
  /** The etcd that its own is copied from. */
  readonly etcd?: Component;
}

/** The members that join on a host as it is. Where the installer sets the host up anew, there are none. */
function joinersInPlace({ cluster, targets }: Schedule): Joiner[] {
  return (cluster.distro.setsUpHosts ? [] : targets)
    .filter(({ node }) => cluster.membershipPlan.joining.includes(node))
    .map((target) => ({ target, etcd: cloningFor(cluster, target.node, "etcd")?.sourceNode.components.etcd }));
}

/** A member is not given the files that its host uses already, such as etcd's CA, so those have to be right by then. */
export function updateSharedFiles(schedule: Schedule): Stage[] {
  const update = ({ target, etcd }: Joiner): Step[] => {
    const spared = etcd?.unit ? [] : ["kube-apiserver"];
    return etcd ? schedule.updates.update(target, MASTER_PARTS, { nodeLists: false, only: etcd.files, spared }) : [];
  };
  return [joinersInPlace(schedule).flatMap(update)];
}

/** A member that is a static pod needs its kubelet, which otherwise has its turn with the API server, after the join. */
export function startKubelets(schedule: Schedule): Stage[] {
  const waiting = joinersInPlace(schedule).filter(
    ({ target: { host }, etcd }) => !etcd?.unit && host.components.kubelet && !runsSteadily(host, "kubelet"),
  );
  return [waiting.flatMap(({ target }) => schedule.updates.update(target, ["kubelet"], { nodeLists: false }))];
}

export function joinMasters(schedule: Schedule): Stage[] {
  const { cluster, installer, masters, updates } = schedule;
  const later = masters.filter((target) => schedule.comesLater(target));
  const { joined } = openNodeChanges(cluster);
  const newcomers = masters.filter(({ node }) =>
    joined.some(({ name, role }) => name === node.name && role === "control-plane"),
  );
  return [
    later.flatMap((target) => updates.update(target, MASTER_PARTS, { nodeLists: true })),
    ...(installer.joinMasters?.(cluster, later) ?? []),
    later.flatMap(({ node }) =>
      schedule.blocks.staysDown(node.name, "kube-apiserver") ? [] : step(cluster, awaitApi, { node: node.name }),
    ),
    ...(installer.shareEndpoint?.(cluster, newcomers) ?? []),
  ];
}

export const prepareHosts = ({ cluster, installer }: Schedule): Stage[] => installer.prepareHosts(cluster);
export const joinMembers = ({ cluster, installer }: Schedule): Stage[] => installer.joinMembers(cluster);
export const joinWorkers = ({ cluster, installer, workers }: Schedule): Stage[] =>
  installer.joinWorkers?.(cluster, workers) ?? [];
