import type { Situation } from "../../../model/cluster-state.ts";
import { type Stage, step } from "../../../operations/operation.ts";
import { isCore, type NodeSpec } from "../../../spec/spec.ts";
import { CLUSTER_GROUP, type Edit, type Group, GROUPS, hostsIn, loginAddressOf } from "../inventory.ts";
import { scaleUp } from "../operations/playbooks.ts";
import { lineVariables } from "./node-groups.ts";
import {
  addressOf,
  allJoiners,
  inventoryOf,
  inventoryStep,
  isIn,
  joinedMembers,
  joinersOf,
  listedAs,
} from "./roster.ts";

function hostFor(situation: Situation, node: NodeSpec): string {
  return listedAs(situation, node) ?? node.name;
}

/** A new line gives an address if its neighbours do, or if Ansible runs here, where no name is added. */
function loginVariables(situation: Situation, node: NodeSpec): Record<string, string> {
  const inventory = inventoryOf(situation);
  const byAddress = hostsIn(inventory, "nodes").some((host) => !/[a-z]/i.test(loginAddressOf(inventory, host)));
  if (listedAs(situation, node)) return {};
  if (!situation.spec.inventory?.host) return { ansible_host: node.login.host ?? node.address };
  return byAddress ? { ansible_host: node.address } : {};
}

/** A host that rejoins leaves its group for the time, since the playbooks take whoever is there for working. */
function stagingEdits(situation: Situation, group: Group): Edit[] {
  return joinersOf(situation, group).flatMap((node): Edit[] => {
    const [host, staging] = [hostFor(situation, node), `new_${group}`];
    const variables = { ...loginVariables(situation, node), ...(group === "nodes" && lineVariables(situation, node)) };
    return [
      ...(isIn(situation, node, group) ? [{ op: "move", host, from: group, to: staging } as const] : []),
      { op: "add", group: staging, host, variables, childOf: CLUSTER_GROUP },
    ];
  });
}

function settlingEdits(situation: Situation, group: Group, nodes: readonly NodeSpec[]): Edit[] {
  return nodes.map((node) => ({ op: "move", host: hostFor(situation, node), from: `new_${group}`, to: group }));
}

/** The playbooks log in to every master and member. One that is dead would stop them, and a leaver's name is gone. */
function leaversEdits(situation: Situation): Edit[] {
  return situation.spec.nodes.flatMap((node): Edit[] => {
    const host = node.absent ? listedAs(situation, node) : undefined;
    if (!host) return [];
    const isStaged = GROUPS.some((group) => isIn(situation, node, `new_${group}`));
    const { components } = situation.facts.hosts[node.name] ?? {};
    if (isStaged || !(components?.kubelet ?? components?.etcd)) return [{ op: "drop", host }];
    return loginAddressOf(inventoryOf(situation), host) === host
      ? [{ op: "set", host, name: "ansible_host", value: addressOf(situation, node) }]
      : [];
  });
}

function playbookStages(situation: Situation, playbook: Group, groups: readonly Group[]): Stage[] {
  const nodes = allJoiners(situation).filter((node) => groups.some((one) => joinersOf(situation, one).includes(node)));
  const [first] = nodes;
  if (!first) return [];
  const hostsOf = (group: Group): string[] => joinersOf(situation, group).map((node) => hostFor(situation, node));
  const staged = Object.fromEntries(groups.map((group) => [group, hostsOf(group)]));
  return [
    [step(situation, scaleUp, { node: first.name, nodes: nodes.map(({ name }) => name), group: playbook, staged })],
    inventoryStep(
      situation,
      first,
      groups.flatMap((group) => settlingEdits(situation, group, joinersOf(situation, group))),
    ),
  ];
}

/** Masters and workers join in one run. Members follow, since a member on a master is one of its pods. */
export function joinStages(situation: Situation): Stage[] {
  const [joiners, joined] = [allJoiners(situation), joinedMembers(situation)];
  const edits = [
    ...settlingEdits(situation, "etcd", joined),
    ...(joiners.length > 0 ? leaversEdits(situation) : []),
    ...GROUPS.flatMap((group) => stagingEdits(situation, group)),
  ];
  return [
    inventoryStep(situation, [...joiners, ...joined].find(isCore) ?? joiners[0], edits),
    ...playbookStages(situation, joinersOf(situation, "masters").length > 0 ? "masters" : "nodes", [
      "masters",
      "nodes",
    ]),
    ...playbookStages(situation, "etcd", ["etcd"]),
  ];
}
