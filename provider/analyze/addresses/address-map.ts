import { present, unique } from "../../collections.ts";
import { hostOf } from "../../formats/address.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { Addresses, Correction, Member } from "../../model/cluster-state.ts";
import type { Observed } from "../../model/observed.ts";
import { listOf, type Problem } from "../../problem.ts";
import { isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../../spec/spec.ts";
import { observedEndpoint } from "./endpoint.ts";
import { type Clue, coreNetworks, outsideClues, ownClues } from "./evidence.ts";
import { mapOf, movesAwaiting } from "./moves.ts";
import { type AddressVerdict, verdictsOn } from "./verdicts.ts";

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

function warningAbout(node: NodeSpec, { address, kind, clues, against }: AddressVerdict): Problem[] {
  const placesOf = (some: readonly Clue[]): string => listOf(unique(some.map(({ place }) => place)));
  const confirm = `set previousAddress: ${address}`;
  const warn = (found: string, remedy: string): Problem[] => [{ node: node.name, found, remedy }];
  if (kind === "moved") return [];
  if (kind === "public") {
    // The ledger has only what was declared, so it does not show that the guess is right.
    if (against.some(({ source }) => source !== "recorded")) return [];
    return warn(
      `${address}, in ${placesOf(clues)}, is taken for an address behind NAT, and stays.`,
      `If the host itself had it, ${confirm}`,
    );
  }
  if (kind === "unproven") {
    const reason = against.length > 0 ? `is contradicted by ${placesOf(against)}` : "is confirmed by nothing else";
    return warn(
      `${address} stands for it in ${placesOf(clues)}. That ${reason}, so it is no move, and stays.`,
      `Correct that by hand if it is a mistake. If the host did move from there, ${confirm}`,
    );
  }
  const witness = clues.every(({ hearsay }) => hearsay) ? "this worker itself" : placesOf(clues);
  return warn(`only ${witness} says that it was at ${address}, so no other host follows.`, `If it was, ${confirm}`);
}

/** A host that has yet to move is where the cluster believes it to be. */
function whereFound({ name }: NodeSpec, observed: Observed, ledger: Ledger): Clue[] {
  const address = name in observed.hosts ? observed.network?.foundAt[name] : undefined;
  return address
    ? [{ address: mapOf(movesAwaiting(ledger, name))[address] ?? address, source: "recorded", place: "its interface" }]
    : [];
}

/** Finds the one simultaneous mapping from where the cluster believes its nodes are to where they are declared. */
export function deriveAddresses(spec: Spec, observed: Observed, ledger: Ledger, members: readonly Member[]): Addresses {
  const nodes = spec.nodes.filter((node) => !node.absent && node.address);
  const memberOf = (node: NodeSpec): Member | undefined => members.find((member) => member.node === node);
  const networks = coreNetworks(spec, observed, ledger).filter(({ bound }) => bound);
  const cores = spec.nodes
    .filter((node) => isControlPlaneOrEtcd(node) && observed.hosts[node.name]?.cluster)
    .map(({ name }) => name);
  const evidence = nodes.map((node) => {
    const host = observed.hosts[node.name];
    const inner = [...ownClues(node, host, memberOf(node), ledger), ...whereFound(node, observed, ledger)];
    const outer = outsideClues(node, memberOf(node), spec, observed, ledger);
    const verdicts = verdictsOn({ node, host, ledger, networks, cores }, [...inner, ...outer]);
    // A Node reports a new address by itself, so that does not tell what the rest of the cluster believes.
    const counts = ({ address, source }: Clue): boolean =>
      address === node.address
        ? source !== "node"
        : verdicts.some((one) => one.address === address && one.kind === "moved");
    return { node, verdicts, inner: inner.filter(counts), outer: outer.filter(counts) };
  });
  const own = evidence.flatMap(({ node, inner }) => inner.map((clue) => ({ ...clue, node })));
  const outside = evidence.flatMap(({ node, outer }) => {
    const clues = outer
      .filter(({ address }) => !own.some((claim) => claim.address === address && claim.node !== node))
      .map((clue) => ({ ...clue, node }));
    // Taking over another node's present address is a swap, which only the best evidence may establish.
    const best = own.some((claim) => claim.node === node) ? undefined : clues[0];
    const isFree = ({ address }: Clue): boolean =>
      !spec.nodes.some((other) => other.address === address && (!other.absent || observed.hosts[other.name]?.cluster));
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
  const byNode = <T>(read: (verdict: AddressVerdict, node: NodeSpec) => T[]): Record<string, T[]> =>
    Object.fromEntries(evidence.map(({ node, verdicts }) => [node.name, verdicts.flatMap((one) => read(one, node))]));
  const inUse = new Set([
    ...[...claims, ...spec.nodes].map(({ address }) => address),
    ...Object.entries(spec.moved).flat(),
    hostOf(spec.endpoint ?? observedEndpoint(observed, ledger) ?? ""),
  ]);
  return {
    refusals,
    warnings: evidence.flatMap(({ node, verdicts }) => verdicts.flatMap((verdict) => warningAbout(node, verdict))),
    believed: Object.fromEntries(believed),
    advertised: byNode(({ kind, address, clues }) =>
      kind === "public" || (kind === "unproven" && clues.some(({ source }) => source === "advertised"))
        ? [address]
        : [],
    ),
    unproven: byNode(({ kind, address }) => (kind === "unproven" ? [address] : [])),
    corrections: byNode(({ kind, address, clues }, node): Correction[] => {
      if (kind !== "own-files" && kind !== "own-settings") return [];
      const settings = clues.filter(({ path, source }) => path && source !== "hosts");
      // Elsewhere, an address that stands for another machine too means that one.
      const isAll = kind === "own-files" && !inUse.has(address);
      const only = isAll ? undefined : present(settings.map(({ path }) => path));
      const pinnedIn = clues.find(({ source }) => source === "node-ip")?.path;
      return [{ old: address, next: node.address, only, pinnedIn, places: settings.map(({ place }) => place) }];
    }),
    map: Object.fromEntries([...moved, ...stale.map(({ address, node }) => [address, node.address] as const)]),
  };
}
