import type { HostsEntry } from "../../../formats/hosts-file.ts";
import { reachable, type Situation } from "../../../model/cluster-state.ts";
import type { HostFacts, Site } from "../../../model/host.ts";
import { type Stage, type Step, step } from "../../../operations/operation.ts";
import type { Problem } from "../../../problem.ts";
import type { NodeSpec } from "../../../spec/spec.ts";
import { UPSTREAM_RESOLVERS } from "../layout.ts";
import { checkNames, describeNames, entriesOn, type SetNames, setNames } from "../operations/names.ts";
import { nameserversIn, recordedNames } from "../resolvers.ts";
import { allJoiners, installedMasters, installerOf } from "./roster.ts";

type Names = Omit<SetNames, "node">;

const entryOf = ({ name, address }: NodeSpec): HostsEntry => ({ address, names: [name] });

function listsNodes({ spec }: Situation, host: HostFacts): boolean {
  const names = entriesOn(host).flatMap((entry) => entry.names);
  return spec.nodes.some(({ name }) => name !== host.name && names.includes(name));
}

/** The files in which a host's running dnsmasq has records of the nodes. */
function recordFiles({ spec }: Situation, { units, files }: HostFacts): string[] {
  return Object.entries(units.dnsmasq?.active ? files : {})
    .filter(([path]) => /^\/etc\/dnsmasq\.(d\/.*\.)?conf$/.test(path))
    .filter(([, { content }]) => spec.nodes.some(({ name }) => recordedNames(content).includes(name)))
    .map(([path]) => path);
}

/** The listed hosts that serve the nodes' names to this master. */
function nameserversOf(situation: Situation, master: HostFacts): string[] {
  const asked = nameserversIn(master.files[UPSTREAM_RESOLVERS]?.content ?? "");
  return reachable(situation).flatMap(({ node, host }) =>
    asked.includes(node.address) && recordFiles(situation, host).length > 0 ? node.address : [],
  );
}

function keepsNamesItself(situation: Situation, master: HostFacts): boolean {
  return listsNodes(situation, master) || recordFiles(situation, master).length > 0;
}

/** A newcomer resolves names as a master does. */
function newcomersNames(situation: Situation, { node, host }: Site): Omit<Names, "records"> {
  const [master] = installedMasters(situation).sort((a, b) => Number(a === host) - Number(b === host));
  const listed = situation.spec.nodes.filter(({ absent }) => !absent);
  const gone = situation.spec.nodes.filter(({ absent }) => absent).map(({ name }) => name);
  const inherited = (master ? entriesOn(master) : []).filter(({ names }) => !names.some((one) => gone.includes(one)));
  const unknown = listed.filter(({ name }) => !inherited.some(({ names }) => names.includes(name)));
  return {
    hostname: host.hostname === node.name ? undefined : node.name,
    hosts: [...inherited, ...(master && keepsNamesItself(situation, master) ? unknown.map(entryOf) : [])],
    nameservers: master ? nameserversOf(situation, master) : [],
  };
}

function namesStep(situation: Situation, { node }: Site, names: Names): Step[] {
  const args = { node: node.name, ...names };
  return describeNames(args, situation).length > 0 ? [step(situation, setNames, args)] : [];
}

/** Makes every host know the newcomers, and the newcomers every host, and then checks that they do. */
export function namingStages(situation: Situation): Stage[] {
  const joiners = allJoiners(situation);
  if (joiners.length === 0) return [];
  const add = joiners.map(({ name, address }) => ({ name, address }));
  const updates = reachable(situation).flatMap((site) =>
    namesStep(situation, site, {
      hosts: listsNodes(situation, site.host) ? joiners.map(entryOf) : [],
      nameservers: [],
      ...(joiners.includes(site.node) && newcomersNames(situation, site)),
      records: { files: recordFiles(situation, site.host).slice(0, 1), add, drop: [] },
    }),
  );
  return [updates, joiners.map(({ name, address }) => step(situation, checkNames, { node: name, address }))];
}

/** Hosts files have lost these names already. */
export function forgettingStage(situation: Situation, drop: readonly string[]): Stage {
  return (drop.length > 0 ? reachable(situation) : []).flatMap((site) => {
    const files = recordFiles(situation, site.host);
    return files.length > 0
      ? namesStep(situation, site, { hosts: [], nameservers: [], records: { files, add: [], drop } })
      : [];
  });
}

export function unresolvedOn(situation: Situation, { name, address }: NodeSpec): HostFacts[] {
  const { answers } = installerOf(situation);
  return installedMasters(situation).filter((master) => answers[master.name]?.[name]?.includes(address) === false);
}

export function nameRefusals(situation: Situation, node: NodeSpec): Problem[] {
  const [master] = unresolvedOn(situation, node).filter(
    (one) => !keepsNamesItself(situation, one) && nameserversOf(situation, one).length === 0,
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
