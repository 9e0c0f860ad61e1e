import { hostOf } from "../../formats/address.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { Member } from "../../formats/logged-members.ts";
import type { Seat } from "../../model/cluster-state.ts";
import type { Facts } from "../../model/observed.ts";
import type { Problem } from "../../problem.ts";
import type { NodeSpec, Spec } from "../../spec/spec.ts";

/** A manifest or unit can be put back. A host that was reinstalled around its data joins anew. */
function canRun({ name }: NodeSpec, { hosts, members }: Facts): boolean {
  const { components, programs } = hosts[name] ?? {};
  return !members[name]?.damaged && Boolean(components?.etcd ?? components?.kubelet ?? programs?.includes("etcd"));
}

export function matchSeats(
  members: readonly Member[],
  holders: readonly NodeSpec[],
  spec: Spec,
  facts: Facts,
  ledger: Ledger,
): Seat[] {
  const owners = new Map<Member, NodeSpec>();
  const match = (among: readonly NodeSpec[], fits: (member: Member, node: NodeSpec) => boolean): void => {
    for (const member of members.filter((candidate) => !owners.has(candidate))) {
      const [node, rival] = among.filter((one) => ![...owners.values()].includes(one) && fits(member, one));
      if (node && !rival) owners.set(member, node);
    }
  };
  const isAt = (member: Member, address?: string): boolean => member.peerUrls.some((url) => hostOf(url) === address);
  const nodeNames = [...Object.keys(ledger.nodes), ...(facts.api?.nodes ?? []).map(({ name }) => name)];
  const isAnothers = (member: Member, node: NodeSpec): boolean =>
    nodeNames.includes(member.name) && member.name !== node.name;

  match(holders, (member, { name }) => facts.hosts[name]?.etcdData?.memberId === member.id);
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

  const heard = holders.flatMap(({ name }) => facts.members[name]?.hears ?? []);
  return members.map((member) => {
    const node = owners.get(member);
    const intact = node && survivors.has(node) && canRun(node, facts) && !member.learner;
    const reachable = !node || node.name in facts.hosts;
    const state = intact ? (facts.members[node.name]?.serving ? "serving" : "down") : reachable ? "lost" : "off";
    return { member, node, state, heard: heard.includes(member.id) };
  });
}

export function seatRefusals({ member, node, state, heard }: Seat, facts: Facts): Problem[] {
  const label = `etcd member ${member.name || member.id} (${member.peerUrls.join(", ")})`;
  if (!node && (member.name !== "" || heard)) {
    return [
      {
        found: `${label} matches no node in the stack.`,
        remedy:
          "List its node, with `previousAddress` if it moved; to remove the member, list it with `state: absent`.",
      },
    ];
  }
  const host = facts.hosts[node?.name ?? ""];
  // If the machine at the member's own address has no such member, what its peers hear is only the last echo.
  const accountedFor = host?.interfaces.some(({ address }) => member.peerUrls.some((url) => hostOf(url) === address));
  if (node && heard && ((state === "lost" && !accountedFor) || (state === "off" && !node.roles.includes("etcd")))) {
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
