import { openNodeChanges, removesRole } from "../../analyze/nodes.ts";
import type { Role } from "../../formats/roles.ts";
import { type ClusterState, nodeObject } from "../../model/cluster-state.ts";
import { type NodePatch, type PatchNode, patchNode } from "../../operations/api/patch-node.ts";
import { step } from "../../operations/operation.ts";
import { runtimeEndpoint, runtimeOf, SOCKETS } from "../../scripts/etcd-tools.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { about, dueIn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

function labelsFrom(marks: readonly string[]): Record<string, string> {
  return Object.fromEntries(marks.map((mark) => mark.split("=")).map(([key = "", value = ""]) => [key, value]));
}

function patchFor(cluster: ClusterState, node: NodeSpec): PatchNode[] {
  const { observed, distro, recorded } = cluster;
  const host = observed.hosts[node.name];
  const object = nodeObject(cluster, node.name);
  if (!runsKubelet(node) || !(host ?? object)) return [];
  const {
    masterLabels,
    masterTaints,
    workerLabels = [],
    cordons,
    socketAnnotation,
  } = distro.marks(observed.api?.version ?? host?.kubeletVersion ?? "");
  const isMaster = node.roles.includes("control-plane");
  const isWorker = node.roles.includes("worker");
  const demoted = removesRole(cluster, node, "control-plane");
  const before = recorded.nodes[node.name];
  const { joined } = openNodeChanges(cluster);
  const joins = (role: Role): boolean => joined.some((one) => one.name === node.name && one.role === role);
  const startsWork = isWorker && (demoted || before?.roles.includes("worker") === false);
  const stopsWork = removesRole(cluster, node, "worker");
  // A cordon may be the operator's own, so only a change of roles touches it.
  const cordon = cordons && (stopsWork || startsWork) ? stopsWork : undefined;
  const wanted: NodePatch = {
    cordon,
    labels: {
      ...Object.fromEntries(
        [...(before?.labels ?? []), ...Object.keys(labelsFrom(demoted ? masterLabels : []))].map((key) => [key, null]),
      ),
      ...labelsFrom(!isMaster && (joins("worker") || demoted) ? workerLabels : []),
      ...node.labels,
    },
    addTaints: [...node.taints, ...(stopsWork ? masterTaints : [])],
    dropTaints: [...(before?.taints ?? []), ...(isWorker && (isMaster || demoted) ? masterTaints : [])].filter(
      (taint) => !node.taints.includes(taint),
    ),
  };
  const marks: NodePatch = object
    ? {
        cordon: cordon === Boolean(object.unschedulable) ? undefined : cordon,
        labels: Object.fromEntries(
          Object.entries(wanted.labels).filter(([key, value]) => (object.labels[key] ?? null) !== value),
        ),
        addTaints: wanted.addTaints.filter((taint) => !object.taints.includes(taint)),
        dropTaints: wanted.dropTaints.filter((taint) => object.taints.includes(taint)),
      }
    : wanted;

  const isNew = joined.some(({ name }) => name === node.name) || cluster.membershipPlan.newCluster?.from === "snapshot";
  const unmarked = isMaster && !object?.master && (isNew || (observed.api !== undefined && !object));
  const asMaster = unmarked
    ? {
        labels: labelsFrom([...(isWorker ? workerLabels : []), ...masterLabels]),
        cordon: cordons && !isWorker ? true : undefined,
        addTaints: isWorker ? [] : masterTaints,
        dropTaints: [],
      }
    : undefined;
  // kubeadm reads the runtime's socket from here when it upgrades a node.
  const sibling = Object.values(observed.hosts).find(
    ({ components }) => components.kubelet && components["kube-apiserver"],
  );
  const flags = sibling?.components.kubelet?.flags ?? {};
  const socket = sibling && (runtimeEndpoint(flags, sibling) ?? SOCKETS[runtimeOf(flags, sibling)]);
  const annotations = isNew && !object && socketAnnotation && socket ? { [socketAnnotation]: socket } : {};
  const patch = { node: node.name, marks, asMaster, annotations };
  return patchNode.permissions(patch).length > 0 ? [patch] : [];
}

/** Brings a Node's labels and taints in line with its roles and with the stack. Whatever else it has stays. */
export const labelsDiffer: Cause = {
  reason: "LabelsDiffer",
  manual: { change: true, sees: "a Node lacks the labels or taints of its roles or of the stack", does: "patches it" },
  detect: (cluster) =>
    cluster.spec.nodes
      .flatMap((node) => patchFor(cluster, node))
      .map((patch) => {
        const patching = step(cluster, patchNode, patch);
        return {
          ...about(
            patch.node,
            "lacks the labels or taints of its roles or of the stack.",
            "lack the labels or taints of their roles or of the stack.",
          ),
          kind: "change",
          evidence: dueIn("its Node", [patching]),
          wants: [{ want: "steps", phase: "patchNodes", stages: [[patching]], together: true }],
        };
      }),
};
