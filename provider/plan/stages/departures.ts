import { describeLoss } from "../../analyze/consent.ts";
import { loses, needsDrain } from "../../analyze/nodes.ts";
import { unique } from "../../collections.ts";
import { lifecycleOf } from "../../distros/lifecycles.ts";
import type { Seat, Situation } from "../../model/cluster-state.ts";
import { type ComponentName, CONTROL_PLANE } from "../../model/component.ts";
import { ownerOf } from "../../model/resources.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { type Stage, type Step, step } from "../step.ts";

export function removalStep({ member, node }: Seat, live: boolean): Step {
  const name = member.name || "that never started";
  const action = { kind: "remove-member", id: member.id, name, liveOn: live ? node?.name : undefined } as const;
  const which = `etcd member ${name} (${member.id}, ${member.peerUrls.join(", ")})`;
  const text = live ? `hand over leadership if need be, then remove ${which}` : `remove the dead ${which}`;
  return step(action, node ? ownerOf(node, "etcd") : "ClusterHealth", text);
}

export function departureStages(situation: Situation): Stage[] {
  const { spec, facts, course } = situation;
  const lifecycle = lifecycleOf(situation);
  const draining = spec.nodes.filter((node) => needsDrain(situation, node));
  const drains = draining.map((node, index) => {
    // Pods should not move to a node that is drained next.
    const cordon = (index === 0 ? draining : [node]).filter((one) => !runsKubelet(one)).map(({ name }) => name);
    const action = { kind: "drain", node: node.name, reachable: node.name in facts.hosts, cordon } as const;
    const budgets = node.ignoreDisruptionBudgets ? "overriding disruption budgets" : "within their disruption budgets";
    const doomed = (facts.api?.podsAtRisk ?? []).filter((pod) => pod.node === node.name);
    return [
      step(action, ownerOf(node, "kubelet"), `evict its pods, ${budgets}`, [
        ...cordon.filter((name) => name !== node.name).map((name) => `cordon ${name} too`),
        ...doomed.map((pod) => `destroy ${describeLoss(pod)}`),
        ...(facts.api ? [] : ["stop at a pod without a controller or with local data, unless its loss is accepted"]),
      ]),
    ];
  });
  const uninstall = (node: NodeSpec, names: readonly ComponentName[]): Step[] => {
    const host = facts.hosts[node.name];
    return host ? lifecycle.uninstall(situation, node, host, names) : [];
  };
  const oneByOne = spec.nodes.flatMap((node): Stage[] => {
    const seat = course.leaving.find((one) => one.node === node);
    return [
      loses(situation, node, "control-plane") ? uninstall(node, CONTROL_PLANE) : [],
      ...(seat ? [[removalStep(seat, true)], lifecycle.retire(situation, node)] : []),
    ];
  });
  const gone = spec.nodes.filter(
    (node) => !runsKubelet(node) && (loses(situation, node, "worker") || loses(situation, node, "control-plane")),
  );
  const unseen = facts.api ? [] : spec.nodes.filter((node) => node.absent);
  return [
    ...drains,
    ...oneByOne,
    spec.nodes.flatMap((node) =>
      uninstall(node, [
        ...(gone.includes(node) ? (["kubelet"] as const) : []),
        ...(loses(situation, node, "etcd") ? (["etcd"] as const) : []),
      ]),
    ),
    // Last, since a kubelet that still runs would register the Node again.
    unique([...gone, ...unseen]).map((node) =>
      step({ kind: "delete-node", node: node.name }, ownerOf(node, "kubelet"), "delete its Node"),
    ),
  ];
}
