import { hostOf } from "../../formats/address.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { MemberEntry } from "../../formats/logged-members.ts";
import type { Member } from "../../model/cluster-state.ts";
import type { Observed } from "../../model/observed.ts";
import type { Problem } from "../../problem.ts";
import type { NodeSpec, Spec } from "../../spec/spec.ts";

/** A manifest or unit can be put back. A host that was reinstalled around its data joins anew. */
function canRun({ name }: NodeSpec, { hosts, members }: Observed): boolean {
  const { components, programs } = hosts[name] ?? {};
  return !members[name]?.damaged && Boolean(components?.etcd ?? components?.kubelet ?? programs?.includes("etcd"));
}

export function matchMembers(
  members: readonly MemberEntry[],
  holders: readonly NodeSpec[],
  spec: Spec,
  observed: Observed,
  ledger: Ledger,
): Member[] {
  const owners = new Map<MemberEntry, NodeSpec>();
  const match = (among: readonly NodeSpec[], fits: (member: MemberEntry, node: NodeSpec) => boolean): void => {
    for (const member of members.filter((candidate) => !owners.has(candidate))) {
      const [node, rival] = among.filter((one) => ![...owners.values()].includes(one) && fits(member, one));
      if (node && !rival) owners.set(member, node);
    }
  };
  const isAt = (member: MemberEntry, address?: string): boolean =>
    member.peerUrls.some((url) => hostOf(url) === address);
  const nodeNames = [...Object.keys(ledger.nodes), ...(observed.api?.nodes ?? []).map(({ name }) => name)];
  const isAnothers = (member: MemberEntry, node: NodeSpec): boolean =>
    nodeNames.includes(member.name) && member.name !== node.name;

  match(holders, (member, { name }) => observed.hosts[name]?.etcdData?.memberId === member.id);
  const survivors = new Set(owners.values());
  match(spec.nodes, (member, { name }) => ledger.nodes[name]?.memberId === member.id);
  match(spec.nodes, (member, { name }) => member.name === name);
  const absent = spec.nodes.filter((node) => node.absent);
  const declared = spec.nodes.filter(({ roles }) => roles.includes("etcd"));
  for (const among of [absent, declared]) {
    match(among, (member, node) => !isAnothers(member, node) && isAt(member, node.previousAddress));
    match(among, (member, node) => !isAnothers(member, node) && isAt(member, ledger.nodes[node.name]?.address));
    match(among, (member, node) => !isAnothers(member, node) && isAt(member, node.address));
  }
  const leftOver = members.filter((member) => !owners.has(member) && member.name !== "");
  const unknownAbsent = absent.filter(({ name }) => !ledger.nodes[name]?.memberId && !nodeNames.includes(name));
  if (leftOver.length === 1) {
    for (const among of [unknownAbsent, declared])
      match(among, (one, node) => one === leftOver[0] && !isAnothers(one, node));
  }

  const activePeers = holders.flatMap(({ name }) => observed.members[name]?.activePeers ?? []);
  return members.map((member) => {
    const node = owners.get(member);
    const intact = node && survivors.has(node) && canRun(node, observed) && !member.learner;
    const reachable = !node || node.name in observed.hosts;
    const state = intact
      ? observed.members[node.name]?.serving
        ? "healthy"
        : "unhealthy"
      : reachable
        ? "dataLost"
        : "unreachable";
    return { entry: member, node, state, isActivePeer: activePeers.includes(member.id) };
  });
}

export function memberRefusals({ entry, node, state, isActivePeer }: Member, observed: Observed): Problem[] {
  const label = `etcd member ${entry.name || entry.id} (${entry.peerUrls.join(", ")})`;
  if (!node && (entry.name !== "" || isActivePeer)) {
    return [
      {
        found: `${label} matches no node in the stack.`,
        remedy:
          "List its node, with `previousAddress` if it moved; to remove the member, list it with `state: absent`.",
      },
    ];
  }
  const host = observed.hosts[node?.name ?? ""];
  // If the machine at the member's own address has no such member, what its peers hear is only the last echo.
  const accountedFor = host?.interfaces.some(({ address }) => entry.peerUrls.some((url) => hostOf(url) === address));
  if (
    node &&
    isActivePeer &&
    ((state === "dataLost" && !accountedFor) || (state === "unreachable" && !node.roles.includes("etcd")))
  ) {
    return [
      {
        node: node.name,
        found: `${label} would be removed as dead, but its peers still hear it.`,
        remedy: "Power that machine off, or declare its address and hostKey so that it can leave in good order.",
      },
    ];
  }
  return [];
}
