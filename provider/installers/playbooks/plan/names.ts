import type { HostsEntry } from "../../../formats/hosts-file.ts";
import { reachable, type ClusterState } from "../../../model/cluster-state.ts";
import type { Host, NodeWithHost } from "../../../model/host.ts";
import { type Stage, type Step, step } from "../../../operations/operation.ts";
import type { Problem } from "../../../problem.ts";
import type { NodeSpec } from "../../../spec/spec.ts";
import { UPSTREAM_RESOLVERS } from "../layout.ts";
import { checkNames, describeNames, entriesOn, type SetNames, setNames } from "../operations/names.ts";
import { nameserversIn, recordedNames } from "../resolvers.ts";
import { allJoiners, installedMasters, installerOf } from "./joiners.ts";

type Names = Omit<SetNames, "node">;

const entryOf = ({ name, address }: NodeSpec): HostsEntry => ({ address, names: [name] });

function listsNodes({ spec }: ClusterState, host: Host): boolean {
  const names = entriesOn(host).flatMap((entry) => entry.names);
  return spec.nodes.some(({ name }) => name !== host.name && names.includes(name));
}

/** The files in which a host's running dnsmasq has records of the nodes. */
function recordFiles({ spec }: ClusterState, { units, files }: Host): string[] {
  return Object.entries(units.dnsmasq?.active ? files : {})
    .filter(([path]) => /^\/etc\/dnsmasq\.(d\/.*\.)?conf$/.test(path))
    .filter(([, { content }]) => spec.nodes.some(({ name }) => recordedNames(content).includes(name)))
    .map(([path]) => path);
}

/** The listed hosts that serve the nodes' names to this master. */
function nameserversOf(cluster: ClusterState, master: Host): string[] {
  const asked = nameserversIn(master.files[UPSTREAM_RESOLVERS]?.content ?? "");
  return reachable(cluster).flatMap(({ node, host }) =>
    asked.includes(node.address) && recordFiles(cluster, host).length > 0 ? node.address : [],
  );
}

function keepsNamesItself(cluster: ClusterState, master: Host): boolean {
  return listsNodes(cluster, master) || recordFiles(cluster, master).length > 0;
}

/** A newcomer resolves names as a master does. */
function newcomersNames(cluster: ClusterState, { node, host }: NodeWithHost): Omit<Names, "records"> {
  const [master] = installedMasters(cluster).sort((a, b) => Number(a === host) - Number(b === host));
  const listed = cluster.spec.nodes.filter(({ absent }) => !absent);
  const gone = cluster.spec.nodes.filter(({ absent }) => absent).map(({ name }) => name);
  const inherited = (master ? entriesOn(master) : []).filter(({ names }) => !names.some((one) => gone.includes(one)));
  const unknown = listed.filter(({ name }) => !inherited.some(({ names }) => names.includes(name)));
  return {
    hostname: host.hostname === node.name ? undefined : node.name,
    hosts: [...inherited, ...(master && keepsNamesItself(cluster, master) ? unknown.map(entryOf) : [])],
    nameservers: master ? nameserversOf(cluster, master) : [],
  };
}

function namesStep(cluster: ClusterState, { node }: NodeWithHost, names: Names): Step[] {
  const args = { node: node.name, ...names };
  return describeNames(args, cluster).length > 0 ? [step(cluster, setNames, args)] : [];
}

/** Makes every host know the newcomers, and the newcomers every host, and then checks that they do. */
export function namingStages(cluster: ClusterState): Stage[] {
  const joiners = allJoiners(cluster);
  if (joiners.length === 0) return [];
  const add = joiners.map(({ name, address }) => ({ name, address }));
  const updates = reachable(cluster).flatMap((target) =>
    namesStep(cluster, target, {
      hosts: listsNodes(cluster, target.host) ? joiners.map(entryOf) : [],
      nameservers: [],
      ...(joiners.includes(target.node) && newcomersNames(cluster, target)),
      records: { files: recordFiles(cluster, target.host).slice(0, 1), add, drop: [] },
    }),
  );
  return [updates, joiners.map(({ name, address }) => step(cluster, checkNames, { node: name, address }))];
}

/** Hosts files have lost these names already. */
export function forgettingStage(cluster: ClusterState, drop: readonly string[]): Stage {
  return (drop.length > 0 ? reachable(cluster) : []).flatMap((target) => {
    const files = recordFiles(cluster, target.host);
    return files.length > 0
      ? namesStep(cluster, target, { hosts: [], nameservers: [], records: { files, add: [], drop } })
      : [];
  });
}

export function unresolvedOn(cluster: ClusterState, { name, address }: NodeSpec): Host[] {
  const { answers } = installerOf(cluster);
  return installedMasters(cluster).filter((master) => answers[master.name]?.[name]?.includes(address) === false);
}

export function nameRefusals(cluster: ClusterState, node: NodeSpec): Problem[] {
  const [master] = unresolvedOn(cluster, node).filter(
    (one) => !keepsNamesItself(cluster, one) && nameserversOf(cluster, one).length === 0,
  );
  if (!master) return [];
  return [
    {
      node: node.name,
      found: `the DNS of ${master.name} does not resolve this name to ${node.address}, and no listed host keeps the nodes' names.`,
      remedy: "Add the record to your DNS. If that is a dnsmasq, you can list its host instead, with no roles.",
    },
  ];
}
