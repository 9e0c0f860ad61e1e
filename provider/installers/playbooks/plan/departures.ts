import { loses, openTurnover } from "../../../analyze/nodes.ts";
import { unique } from "../../../collections.ts";
import { nodeObject, reachable, type Situation } from "../../../model/cluster-state.ts";
import type { ComponentName } from "../../../model/component.ts";
import type { HostFacts } from "../../../model/host.ts";
import { awaitApi } from "../../../operations/api/await-api.ts";
import { type Stage, type Step, step } from "../../../operations/operation.ts";
import { listOf, type Problem } from "../../../problem.ts";
import { type NodeSpec, withRole } from "../../../spec/spec.ts";
import { type Edit, type Group, storageGroupsOf } from "../inventory.ts";
import { isInstalled } from "../layout.ts";
import { dialMembers } from "../operations/configure.ts";
import { uninstallOkd } from "../operations/playbooks.ts";
import { verifiedAddress } from "./aim.ts";
import { forgettingStage } from "./names.ts";
import { hasHeir, inventoryOf, inventoryStep, isIn, joinedMembers, listedAs } from "./roster.ts";

/** Its volumes would go with it. The installer labels the Nodes that run GlusterFS. */
export function storageRefusals(situation: Situation): Problem[] {
  return situation.spec.nodes.flatMap((node) => {
    const groups = storageGroupsOf(inventoryOf(situation), listedAs(situation, node) ?? "");
    const label = nodeObject(situation, node.name)?.labels.glusterfs;
    const signs = [
      ...groups.map((group) => `it is in [${group}]`),
      ...(label ? ["its Node has the label glusterfs"] : []),
    ];
    if (!node.absent || signs.length === 0) return [];
    return {
      node: node.name,
      found: `it holds storage: ${listOf(signs)}.`,
      remedy:
        "Move its data first, as with `heketi-cli node remove`. Then take it out of that group, and the label off its Node.",
    };
  });
}

/** The playbook takes everything at once, so it runs when the member has left and the kubelet is to go. */
export function uninstallStep(
  situation: Situation,
  node: NodeSpec,
  host: HostFacts,
  names: readonly ComponentName[],
): Step[] {
  const isDue = names.includes("kubelet") || names.includes("etcd");
  if (!node.absent || !isDue || !(isInstalled(host) || host.components.etcd) || hasHeir(situation, node)) return [];
  const groups: Group[] = [
    ...(isInstalled(host) ? (["nodes"] as const) : []),
    ...(loses(situation, node, "control-plane") ? (["masters"] as const) : []),
    ...(names.includes("etcd") ? (["etcd"] as const) : []),
  ];
  const address = verifiedAddress(situation, node, host);
  return [
    step(situation, uninstallOkd, { node: node.name, host: listedAs(situation, node) ?? node.name, address, groups }),
  ];
}

/** The playbook tells the API servers of a new member, if it gets that far. Nothing tells them of one that left. */
function diallingStages(situation: Situation): Stage[] {
  const gone = openTurnover(situation).left.filter(({ role }) => role === "etcd");
  const joined = openTurnover(situation).joined.filter(({ role }) => role === "etcd");
  const isCutShort = joinedMembers(situation).length > 0 || joined.length > situation.course.joining.length;
  if (gone.length === 0 && !isCutShort) return [];
  const members = withRole(situation.spec, "etcd").map(({ name, address }) => ({ name, address }));
  return reachable(situation)
    .filter(({ node }) => node.roles.includes("control-plane"))
    .flatMap(({ node }) => [
      [step(situation, dialMembers, { node: node.name, members, gone })],
      [step(situation, awaitApi, { node: node.name })],
    ]);
}

function droppingEdits(situation: Situation, node: NodeSpec): Edit[] {
  const host = listedAs(situation, node);
  if (host && node.absent) return [{ op: "drop", host }];
  return host && loses(situation, node, "etcd") && isIn(situation, node, "etcd")
    ? [{ op: "drop", host, group: "etcd" }]
    : [];
}

export function farewellStages(situation: Situation): Stage[] {
  const { nodes } = situation.spec;
  const left = unique(openTurnover(situation).left.map(({ name }) => name));
  return [
    ...diallingStages(situation),
    ...nodes.map((node) => inventoryStep(situation, node, droppingEdits(situation, node))),
    forgettingStage(
      situation,
      left.filter((name) => nodes.some((node) => node.name === name && node.absent)),
    ),
  ];
}
