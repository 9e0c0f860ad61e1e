import { commonest, present, unique } from "../../collections.ts";
import type { Ledger } from "../../formats/ledger.ts";
import { hasData, type Membership } from "../../model/cluster-state.ts";
import type { Observed } from "../../model/observed.ts";
import type { NodeSpec, Spec } from "../../spec/spec.ts";
import { matchMembers, memberRefusals } from "./members.ts";

/**
 * A first master whose data was emptied founds a cluster again, and since ids are hashed from the peer URL it
 * gets the very same ids. It gives itself away by knowing nobody, while a larger cluster counts it as a member.
 */
function isAloneAgain(node: NodeSpec, holders: readonly NodeSpec[], observed: Observed): boolean {
  const [only, another] = observed.members[node.name]?.members ?? [];
  const idOf = ({ name }: NodeSpec): string | undefined => observed.hosts[name]?.etcdData?.memberId;
  const countsIt = (other: NodeSpec): boolean =>
    idOf(other) !== only?.id && (observed.members[other.name]?.members ?? []).some(({ id }) => id === only?.id);
  return (
    only !== undefined && !another && holders.some((other) => countsIt(other) && !wasRemoved(other, node, observed))
  );
}

/** A member that was taken out keeps its old list. The one that took it out has a longer log. */
function wasRemoved(other: NodeSpec, node: NodeSpec, observed: Observed): boolean {
  const [theirs, ours] = [observed.members[other.name], observed.members[node.name]];
  return !other.roles.includes("etcd") && !theirs?.serving && (theirs?.index ?? 0) <= (ours?.index ?? 0);
}

/**
 * Whether another member has this one on record as taken out. A forced cluster writes such records too, so they count
 * against a member that serves or is further on only if the ledger says that we forced it.
 */
function isEvicted(node: NodeSpec, holders: readonly NodeSpec[], observed: Observed, ledger: Ledger): boolean {
  const { memberId = "", clusterId = "" } = observed.hosts[node.name]?.etcdData ?? {};
  const own = observed.members[node.name];
  return holders.some(({ name }) => {
    const other = observed.members[name];
    if (name === node.name || !other?.removed?.includes(memberId)) return false;
    return ledger.retired.includes(clusterId) || (!own?.serving && (own?.index ?? 0) <= other.index);
  });
}

/** Works out which etcd cluster is the real one, and who is who in it. */
export function assessMembership(spec: Spec, observed: Observed, ledger: Ledger): Membership {
  const idOf = ({ name }: NodeSpec): string | undefined => observed.hosts[name]?.etcdData?.clusterId;
  const indexOf = ({ name }: NodeSpec): number => observed.members[name]?.index ?? 0;
  const withData = spec.nodes.filter(idOf);
  // Another host may run an etcd that has nothing to do with Kubernetes.
  const concerned = withData.filter(
    ({ name, roles, absent }) => absent || roles.includes("etcd") || observed.hosts[name]?.components["kube-apiserver"],
  );
  const pool = concerned.length > 0 ? concerned : withData;
  const stillListed = pool.filter((node) => !isEvicted(node, pool, observed, ledger));
  const isRetired = (node: NodeSpec): boolean => ledger.retired.includes(idOf(node) ?? "");
  // A member may have the same id after a rebuild, so the cluster that was replaced is no witness against it.
  const witnesses = (node: NodeSpec): NodeSpec[] => stillListed.filter((other) => isRetired(node) || !isRetired(other));
  const sound = pool.filter((node) => !isAloneAgain(node, witnesses(node), observed));
  const current = sound.filter((node) => !isRetired(node));
  const [clusterId, rival] = commonest(present((current.length > 0 ? current : sound).map(idOf)));
  const holders = withData.filter((node) => idOf(node) === clusterId && (sound.includes(node) || !pool.includes(node)));
  const isServing = ({ name }: NodeSpec): number => Number(observed.members[name]?.serving ?? false);
  const isListedMember = (node: NodeSpec): number => Number(stillListed.includes(node) || !pool.includes(node));
  const entries = holders
    .toSorted((a, b) => isListedMember(b) - isListedMember(a) || isServing(b) - isServing(a) || indexOf(b) - indexOf(a))
    .map(({ name }) => observed.members[name]?.members)
    .find((list) => list?.length);
  const members = matchMembers(entries ?? [], holders, spec, observed, ledger);
  const splitBrain = pool.filter((node) => !holders.includes(node));
  const staleMembers = spec.nodes.filter((node) => {
    const configured = observed.hosts[node.name]?.components.etcd && node.roles.includes("etcd");
    const kept = members.some((member) => member.node === node && hasData(member));
    return !kept && (configured || holders.includes(node) || splitBrain.includes(node));
  });

  const refusals = members.flatMap((member) => memberRefusals(member, observed));
  const names = (nodes: readonly NodeSpec[]): string => nodes.map(({ name }) => name).join(", ");
  const choose = "Stop etcd on the hosts whose data you do not want, and move its `member` folder aside.";
  if (rival) {
    const sides = [clusterId, rival].map((id) => `${id} on ${names(pool.filter((node) => idOf(node) === id))}`);
    return {
      members: [],
      staleMembers,
      splitBrain,
      refusals: [{ found: `There are two etcd clusters: ${sides.join(", and ")}.`, remedy: choose }],
    };
  }
  if (clusterId && !entries && !spec.restore && !observed.spareData) {
    const damage = unique(present(holders.map(({ name }) => observed.members[name]?.damaged))).join("; ");
    refusals.push({
      node: names(holders),
      found: `etcd is down, and its list of members cannot be read${damage && `: ${damage}`}.`,
      remedy: "Its log tells more. If the data is damaged, name a snapshot under kubemend:restore.",
    });
  }
  const longest = Math.max(...holders.map(indexOf));
  for (const node of splitBrain.filter((apart) => !isRetired(apart))) {
    // One of ours that started over still has its settings. On a bare host, the data came from elsewhere.
    const isBare = Object.keys(observed.hosts[node.name]?.components ?? {}).length === 0;
    const found =
      isBare || !members.some((member) => member.node === node)
        ? `it holds the data of another etcd cluster (${idOf(node)}).`
        : indexOf(node) > longest
          ? `it runs an etcd cluster of its own, with a longer history than ${names(holders)} have.`
          : undefined;
    if (found && !node.absent) refusals.push({ node: node.name, found, remedy: choose });
  }
  return { clusterId, members, staleMembers, splitBrain, refusals };
}
