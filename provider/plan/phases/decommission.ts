import { removesRole, needsDrain } from "../../analyze/nodes.ts";
import { unique } from "../../collections.ts";
import { type ComponentName, CONTROL_PLANE } from "../../model/component.ts";
import { deleteNode } from "../../operations/api/delete-node.ts";
import { drain } from "../../operations/api/drain.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { removalStep } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

export function drainNodes({ cluster }: Schedule): Stage[] {
  const draining = cluster.spec.nodes.filter((node) => needsDrain(cluster, node));
  return draining.map((node, index) => {
    // Pods should not move to a node that is drained next.
    const cordon = (index === 0 ? draining : [node]).filter((one) => !runsKubelet(one)).map(({ name }) => name);
    return [step(cluster, drain, { node: node.name, reachable: node.name in cluster.observed.hosts, cordon })];
  });
}

export const cleanUp = ({ cluster, installer }: Schedule): Stage[] => installer.cleanUp(cluster);

export function removeNodes({ cluster: cluster, installer }: Schedule): Stage[] {
  const { spec, observed, membershipPlan } = cluster;
  const uninstall = (node: NodeSpec, names: readonly ComponentName[]): Step[] => {
    const host = observed.hosts[node.name];
    return host ? installer.uninstall(cluster, node, host, names) : [];
  };
  const oneByOne = spec.nodes.flatMap((node): Stage[] => {
    const member = membershipPlan.leaving.find((one) => one.node === node);
    return [
      removesRole(cluster, node, "control-plane") ? uninstall(node, CONTROL_PLANE) : [],
      ...(member
        ? [[removalStep(cluster, member, true)], [step(cluster, installer.archiveData, { node: node.name })]]
        : []),
    ];
  });
  const gone = spec.nodes.filter(
    (node) =>
      !runsKubelet(node) && (removesRole(cluster, node, "worker") || removesRole(cluster, node, "control-plane")),
  );
  const unseen = observed.api ? [] : spec.nodes.filter((node) => node.absent);
  return [
    ...oneByOne,
    spec.nodes.flatMap((node) =>
      uninstall(node, [
        ...(gone.includes(node) ? (["kubelet"] as const) : []),
        ...(removesRole(cluster, node, "etcd") ? (["etcd"] as const) : []),
      ]),
    ),
    // Last, since a kubelet that still runs would register the Node again.
    unique([...gone, ...unseen]).map((node) => step(cluster, deleteNode, { node: node.name })),
  ];
}
