import { unique } from "../../collections.ts";
import type { AddressMap } from "../../formats/address.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { Problem } from "../../problem.ts";
import type { NodeSpec, Spec } from "../../spec/spec.ts";
import type { Facts } from "../../survey/facts.ts";
import { type Clue, outsideClues, ownClues } from "./evidence.ts";
import { mapOf, movesAwaiting } from "./pending.ts";
import type { Seat } from "./seats.ts";

export interface Addresses {
  /** What has moved since the last recorded move. */
  readonly map: AddressMap;
  /** By node, where the cluster believes it to be. */
  readonly believed: Readonly<Record<string, readonly string[]>>;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

interface Claim extends Clue {
  readonly node: NodeSpec;
}

function conflict(address: string, claims: readonly Claim[]): Problem {
  const byNode = [...Map.groupBy(claims, ({ node }) => node.name)];
  const places = byNode.map(([name, own]) => `\n    ${name}: ${unique(own.map(({ place }) => place)).join(", ")}`);
  return {
    node: byNode.map(([name]) => name).join(", "),
    found: `${address} stands for more than one node, as after a swap that was half done by hand, so what other files mean by it cannot be decided:${places.join("")}\n   `,
    remedy: "Undo the edits, so that each node's own files hold only the address that it had before.",
  };
}

/** Every host would follow a node's former address, so a worker's own word for it is not enough. */
function weigh(
  node: NodeSpec,
  inner: Clue[],
  outer: Clue[],
): { node: NodeSpec; inner: Clue[]; outer: Clue[]; unproven: string[] } {
  const all = [...inner, ...outer];
  const isProven = ({ address }: Clue): boolean =>
    address === node.address || all.some((clue) => clue.address === address && !clue.hearsay);
  const unproven = unique(all.filter((clue) => !isProven(clue)).map(({ address }) => address));
  return { node, unproven, inner: inner.filter(isProven), outer: outer.filter(isProven) };
}

/** A host that has yet to move is where the cluster believes it to be. */
function whereFound({ name }: NodeSpec, facts: Facts, ledger: Ledger): Clue[] {
  const address = name in facts.hosts ? facts.network?.foundAt[name] : undefined;
  return address ? [{ address: mapOf(movesAwaiting(ledger, name))[address] ?? address, place: "its interface" }] : [];
}

/** Finds the one simultaneous mapping from where the cluster believes its nodes are to where they are declared. */
export function deriveAddresses(spec: Spec, facts: Facts, ledger: Ledger, seats: readonly Seat[]): Addresses {
  const nodes = spec.nodes.filter((node) => !node.absent && node.address);
  const seatOf = (node: NodeSpec): Seat | undefined => seats.find((seat) => seat.node === node);
  const evidence = nodes.map((node) =>
    weigh(
      node,
      [...ownClues(node, facts.hosts[node.name], seatOf(node), ledger), ...whereFound(node, facts, ledger)],
      outsideClues(node, seatOf(node), spec, facts, ledger),
    ),
  );
  const own = evidence.flatMap(({ node, inner }) => inner.map((clue) => ({ ...clue, node })));
  const outside = evidence.flatMap(({ node, outer }) => {
    const clues = outer
      .filter(({ address }) => !own.some((claim) => claim.address === address && claim.node !== node))
      .map((clue) => ({ ...clue, node }));
    // Taking over another node's present address is a swap, which only the best evidence may establish.
    const best = own.some((claim) => claim.node === node) ? undefined : clues[0];
    const isFree = ({ address }: Clue): boolean =>
      !spec.nodes.some((other) => other.address === address && (!other.absent || facts.hosts[other.name]?.cluster));
    return clues.filter((clue) => clue === best || isFree(clue));
  });
  const moved = Object.entries(spec.moved).filter(([old, next]) => !ledger.moves.some(({ map }) => map[old] === next));
  const claims = [...own, ...outside];
  const stale = claims.filter(({ address, node }) => address !== node.address);

  const refusals = unique(stale.map(({ address }) => address)).flatMap((address) => {
    const rivals = claims.filter((claim) => claim.address === address);
    return unique(rivals.map(({ node }) => node)).length > 1 ? [conflict(address, rivals)] : [];
  });
  for (const [old, next] of moved) {
    const owner = claims.find(({ address, node }) => address === old && node.address !== next)?.node;
    const found = `kubemend:moved maps ${old} to ${next}, but ${old} is this node's, which is declared at ${owner?.address}.`;
    if (owner)
      refusals.push({ node: owner.name, found, remedy: "List under `moved` only machines that are not nodes." });
  }
  const believed = nodes.map(
    (node) => [node.name, unique(claims.flatMap((c) => (c.node === node ? c.address : [])))] as const,
  );
  const warnings = evidence.flatMap(({ node, unproven }) =>
    unproven.map((address) => ({
      node: node.name,
      found: `only this worker itself says that it was at ${address}, so no other host follows.`,
      remedy: `If it was, set previousAddress: ${address}`,
    })),
  );
  return {
    refusals,
    warnings,
    believed: Object.fromEntries(believed),
    map: Object.fromEntries([...moved, ...stale.map(({ address, node }) => [address, node.address] as const)]),
  };
}
