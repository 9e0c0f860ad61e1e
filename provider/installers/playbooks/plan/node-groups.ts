import { isDeepStrictEqual } from "node:util";
import { commonest, present, unique } from "../../../collections.ts";
import { readYaml } from "../../../formats/text.ts";
import { reachable, type ClusterState } from "../../../model/cluster-state.ts";
import { type Stage, step, type Step } from "../../../operations/operation.ts";
import type { Problem } from "../../../problem.ts";
import { type NodeSpec, runsKubelet } from "../../../spec/spec.ts";
import { type KubeletArguments, kubeletArgumentsIn, withKubeletArguments } from "../configs.ts";
import {
  CLUSTER_GROUP,
  type AnsibleEdit,
  GROUP_LIST,
  hostsIn,
  inheritedBy,
  type NodeGroup,
  pythonLiteral,
  variablesOf,
} from "../inventory.ts";
import { groupOf, nodeConfigOf } from "../layout.ts";
import { configureKubelet, saveGroup, switchGroup } from "../operations/configure.ts";
import { hasNodeGroups, installerOf, inventoryOf, inventoryStep, joinersOf, listedAs } from "./joiners.ts";

const GROUP_VARIABLE = "openshift_node_group_name";
// A group's settings reach all of its nodes, so a node with reservations gets a copy of its group, named with this.
const OWN = "-kubemend-";

// The playbooks' own list, for an inventory that has none.
const USUAL_GROUPS = ["master", "infra", "compute", "master-infra", "all-in-one"].flatMap((role) => [
  `node-config-${role}`,
  `node-config-${role}-crio`,
]);

const baseOf = (group: string | undefined): string | undefined => group?.split(OWN)[0];

function reservationsOf({ systemReserved, kubeReserved }: NodeSpec): KubeletArguments | undefined {
  const declared = Object.entries({ "system-reserved": systemReserved, "kube-reserved": kubeReserved });
  const given = declared.flatMap(([flag, amounts = {}]) => {
    const pairs = Object.entries(amounts).map(([resource, amount]) => `${resource}=${amount}`);
    return pairs.length > 0 ? [[flag, [pairs.sort().join(",")]] as const] : [];
  });
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

function listedVariables(cluster: ClusterState, node: NodeSpec): Record<string, string> {
  return variablesOf(inventoryOf(cluster), listedAs(cluster, node));
}

/** The declared group, the one that it has or had, or else that of its peers. */
function baseGroup(cluster: ClusterState, node: NodeSpec): string | undefined {
  const host = cluster.observed.hosts[node.name];
  const known = node.nodeGroup ?? (host && groupOf(host)) ?? listedVariables(cluster, node)[GROUP_VARIABLE];
  const isMaster = node.roles.includes("control-plane");
  const peers = reachable(cluster).filter((target) => target.node.roles.includes("control-plane") === isMaster);
  const theirs = present(peers.map((target) => baseOf(groupOf(target.host))));
  if (known ?? isMaster) return baseOf(known) ?? commonest(theirs)[0];
  const usual = ["node-config-compute"].filter((name) => name in installerOf(cluster).groups);
  const [only, another] = unique(theirs).filter((name) => !name.includes("infra"));
  return only && !another ? only : usual[0];
}

function wantedGroup(cluster: ClusterState, node: NodeSpec): string {
  return `${baseGroup(cluster, node)}${reservationsOf(node) ? OWN + node.name : ""}`;
}

function groupNamed(cluster: ClusterState, name: string): NodeGroup {
  const labels = kubeletArgumentsIn(installerOf(cluster).groups[name])["node-labels"] ?? [];
  return { name, labels: labels.flatMap((list) => list.split(",")) };
}

/** What a node's line of the inventory must say. */
export function lineVariables(cluster: ClusterState, node: NodeSpec): Record<string, string> {
  if (hasNodeGroups(cluster)) return { [GROUP_VARIABLE]: wantedGroup(cluster, node) };
  // A host's value takes the place of the cluster's, so it starts from that.
  const listed = { ...inventoryOf(cluster).variables[CLUSTER_GROUP], ...listedVariables(cluster, node) };
  const declared = { openshift_node_labels: node.labels, openshift_node_kubelet_args: reservationsOf(node) ?? {} };
  return Object.fromEntries(
    Object.entries(declared)
      .filter(([, values]) => Object.keys(values).length > 0)
      .map(([name, values]) => [name, pythonLiteral({ ...readYaml<object>(listed[name] ?? ""), ...values })]),
  );
}

/** The nodes whose configuration is not what the stack asks for. */
export function misconfigured(cluster: ClusterState): NodeSpec[] {
  const { groups } = installerOf(cluster);
  return reachable(cluster).flatMap(({ node, host }) => {
    const [settings, group] = [reservationsOf(node), groupOf(host)];
    if (!cluster.observed.api || !runsKubelet(node) || !(node.nodeGroup ?? settings ?? group?.includes(OWN))) return [];
    const inUse = nodeConfigOf(host)?.kubeletArguments ?? {};
    const wanted = withKubeletArguments(groups[baseGroup(cluster, node) ?? ""] ?? "", settings ?? {});
    const isGrouped =
      group === wantedGroup(cluster, node) && isDeepStrictEqual(readYaml(groups[group] ?? ""), readYaml(wanted));
    return isDeepStrictEqual({ ...inUse, ...settings }, inUse) && (isGrouped || !hasNodeGroups(cluster)) ? [] : node;
  });
}

/** Makes the group of a node with reservations, and has the inventory say so, ahead of any playbook. */
export function groupStages(cluster: ClusterState, node: NodeSpec): Stage[] {
  const shared = Object.keys(installerOf(cluster).groups).filter((name) => !name.includes(OWN));
  const existing = shared.map((name) => groupNamed(cluster, name));
  const [base = "", name] = [baseGroup(cluster, node), wantedGroup(cluster, node)];
  const settings = hasNodeGroups(cluster) ? reservationsOf(node) : undefined;
  const host = joinersOf(cluster, "nodes").includes(node) ? undefined : listedAs(cluster, node);
  const group = { ...groupNamed(cluster, base), name, settings };
  const edits: AnsibleEdit[] = [
    ...(settings ? [{ op: "node-group", name, group, existing } as const] : []),
    ...Object.entries(lineVariables(cluster, node)).flatMap(([name, value]) =>
      host ? [{ op: "set", host, name, value, groups: ["nodes"] } as const] : [],
    ),
  ];
  return [
    settings ? [step(cluster, saveGroup, { node: node.name, group: name, base, settings })] : [],
    inventoryStep(cluster, node, edits),
  ];
}

export function configuringStep(cluster: ClusterState, node: NodeSpec): Step {
  const settings = reservationsOf(node) ?? {};
  return hasNodeGroups(cluster)
    ? step(cluster, switchGroup, { node: node.name, group: wantedGroup(cluster, node), settings })
    : step(cluster, configureKubelet, { node: node.name, settings });
}

/** The groups that were made for a node which has left, or which no longer needs them. */
export function unusedGroups(cluster: ClusterState, node: NodeSpec): string[] {
  const { groups, inventory } = installerOf(cluster);
  return Object.keys(inventory && (node.absent || node.name in cluster.observed.hosts) ? groups : {}).filter(
    (name) => name.endsWith(OWN + node.name) && (node.absent || name !== wantedGroup(cluster, node)),
  );
}

/** The groups that a playbook will accept. Nothing, if only Ansible can tell. */
function listedGroups(cluster: ClusterState): readonly string[] | undefined {
  const { groups, groupsDefinedApart } = installerOf(cluster);
  const inventory = inventoryOf(cluster);
  const list = inheritedBy(inventory, hostsIn(inventory, "masters")[0] ?? "", [CLUSTER_GROUP])[GROUP_LIST];
  if (groupsDefinedApart || list?.includes("{{")) return undefined;
  // The first reservation has the list made from the cluster's groups.
  const isMade = !inventory.variables[CLUSTER_GROUP]?.[GROUP_LIST] && misconfigured(cluster).some(reservationsOf);
  if (isMade) return Object.keys(groups);
  return list ? (list.match(/(?<=["']name["']\s*:\s*["'])[^"']+/g) ?? []) : USUAL_GROUPS;
}

export function groupRefusals(cluster: ClusterState): Problem[] {
  const { groups, groupsDefinedApart } = installerOf(cluster);
  if (!hasNodeGroups(cluster)) {
    return cluster.spec.nodes
      .filter(({ nodeGroup }) => nodeGroup)
      .map(({ name }) => ({ node: name, found: "OKD 3.9 has no node groups.", remedy: "Take nodeGroup out." }));
  }
  const list = inventoryOf(cluster).variables[CLUSTER_GROUP]?.[GROUP_LIST] ?? "[]";
  const concerned = cluster.observed.api ? [...joinersOf(cluster, "nodes"), ...misconfigured(cluster)] : [];
  return concerned.flatMap((node): Problem[] => {
    const base = baseGroup(cluster, node);
    const choices = Object.keys(groups).filter((name) => !name.includes(OWN));
    if (!base || !(base in groups)) {
      const found = base ? `there is no node group ${base}.` : "it cannot be told which node group it is meant for.";
      return [{ node: node.name, found, remedy: `Set nodeGroup to one of: ${choices.join(", ")}.` }];
    }
    const listed = joinersOf(cluster, "nodes").includes(node) && !reservationsOf(node) && listedGroups(cluster);
    if (listed && !listed.includes(base)) {
      const found = `the node group ${base} is not in ${GROUP_LIST}, so the playbook would fail.`;
      const others = choices.filter((name) => listed.includes(name)).join(", ");
      const remedy = `Define that list in the inventory with all your groups, or set nodeGroup to one of: ${others}.`;
      return [{ node: node.name, found, remedy }];
    }
    if (!reservationsOf(node) || (!groupsDefinedApart && /^\[.*\]$/.test(list))) return [];
    return [
      {
        node: node.name,
        found: `reservations take an entry in ${GROUP_LIST}, which is not a plain list in the inventory itself.`,
        remedy: "Define a group with these reservations yourself, and name it with nodeGroup.",
      },
    ];
  });
}
