import { unique } from "../../collections.ts";
import { hostOf, mapAddresses, withHost } from "../../formats/address.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { etcdFoldersOf } from "../../survey/etcd-folders.ts";
import type { HostFacts } from "../../survey/facts.ts";
import { describeSource } from "../../survey/snapshot.ts";
import { mapFor } from "../files/context.ts";
import { listOf } from "../files/describe.ts";
import { cloningFor, memberIdentity, templateOf } from "../files/template.ts";
import { ownerOf } from "../owner.ts";
import { fileWithFlag } from "../situation/evidence.ts";
import { nodesOf } from "../situation/recovery.ts";
import { isHolder, type Seat } from "../situation/seats.ts";
import type { Situation } from "../situation/situation.ts";
import { type Stage, step, type Step } from "../step.ts";
import { founderStep, kubeletStep } from "./joins.ts";
import { provisionSteps } from "./provision.ts";
import { retireStep } from "./uninstall.ts";

const PEER_URL = "initial-advertise-peer-urls";

/** The peer URL that a member's configuration has once it has followed every move. */
function peerUrlOf(situation: Situation, host: HostFacts): string {
  const { spec, addresses, membership } = situation;
  const { definition, flags } = host.components.etcd ?? {};
  const declared = spec.nodes.find(({ name }) => name === host.name)?.address;
  // A member that gets its manifest back gets it for where its host is now.
  const stored = membership.seats.find(({ node }) => node?.name === host.name)?.member.peerUrls[0];
  if (!definition && stored && declared) return withHost(stored, declared);
  // Settings that are made afresh at every start follow the host, not the moves.
  if (definition?.length === 0 && declared) return withHost(flags?.[PEER_URL] ?? "", declared);
  const map = mapFor({ situation, host, path: fileWithFlag(host, "etcd", PEER_URL) ?? "" });
  const url = mapAddresses(flags?.[PEER_URL]?.split(",")[0] ?? "", map);
  // etcd reads this flag at its first start alone, so an outside address that the member list lacks was never in use.
  const isListed = membership.seats.some(({ member }) => member.peerUrls.includes(url));
  return declared && !isListed && addresses.advertised[host.name]?.includes(hostOf(url))
    ? withHost(url, declared)
    : url;
}

export function hasStaleUrl(situation: Situation, { member, node }: Seat): boolean {
  const host = situation.facts.hosts[node?.name ?? ""];
  return host !== undefined && !member.peerUrls.includes(peerUrlOf(situation, host));
}

/**
 * A snapshot if there is a quorum, and otherwise a copy of every member's data. Before a restore that is a copy of
 * whatever lies in etcd's folders, also where it is damaged or nobody's.
 */
export function backupSteps({ membership, course, facts }: Situation): Step[] {
  const holders = membership.seats.filter(isHolder).toSorted((a, b) => Number(a.node?.absent) - Number(b.node?.absent));
  const serving = holders.find(({ state }) => state === "serving");
  const replaced = course.refound?.from === "snapshot" ? [course.refound.node, ...course.retiring] : [];
  const others = replaced.filter(({ name }) => facts.hosts[name]?.etcdData ?? facts.hosts[name]?.dataFault);
  const nodes = serving ? nodesOf([serving]) : unique([...nodesOf(holders), ...others]);
  return nodes.flatMap(({ name }) => {
    const action = { kind: "back-up", node: name, by: serving ? "snapshot" : "copy" } as const;
    const text = serving ? `save a verified etcd snapshot on ${action.node}` : `copy etcd's data on ${action.node}`;
    return [{ ...step(action, "RepairPlan", text), title: text }];
  });
}

/** Waits for these members, and tells the cluster where they are. Moved members keep their data and their ids. */
export function reuniteStep(situation: Situation, seats: readonly Seat[]): Step[] {
  const members = seats.flatMap((seat) => {
    const host = situation.facts.hosts[seat.node?.name ?? ""];
    return seat.node && host ? [{ seat, node: seat.node, url: peerUrlOf(situation, host) }] : [];
  });
  if (members.length === 0) return [];
  const lines = members.map(({ seat, node, url }) => ({
    resource: ownerOf(node, "etcd"),
    text: hasStaleUrl(situation, seat)
      ? `update its peer URL, keeping its data: ${seat.member.peerUrls.join(", ")} => ${url}`
      : "wait until it serves",
  }));
  const peerUrls = Object.fromEntries(members.map(({ node, url }) => [node.name, url]));
  const names = listOf(members.map(({ node }) => node.name));
  const moved = members.some(({ seat }) => hasStaleUrl(situation, seat));
  const title = moved ? `update the etcd peer URLs of ${names}` : `wait until etcd serves on ${names}`;
  return [{ kind: "reunite", peerUrls, bridge: !situation.course.quorum && members.length > 1, title, lines }];
}

/** The new data is made and checked on the side first, so that a failure there has cost nothing. */
export function refoundStages(
  situation: Situation,
  node: NodeSpec,
  from: "survivor" | "snapshot",
): { before: Stage[]; after: Stage[] } {
  const { spec, facts, course } = situation;
  const host = facts.hosts[node.name];
  const own = host?.components.etcd;
  const cloning = own ? undefined : cloningFor(situation, node, "etcd");
  const template = cloning?.template ?? host;
  if (!host || !template) return { before: [], after: [] };
  const identity = cloning
    ? memberIdentity(cloning)
    : { name: own?.flags.name ?? node.name, peerUrl: peerUrlOf(situation, host) };
  const source = from === "snapshot" && spec.restore ? describeSource(spec.restore) : "a copy of its own data";
  const owner = ownerOf(node, "etcd");
  const prepare = {
    kind: "prepare-data",
    node: node.name,
    from,
    template: cloning ? templateOf(cloning) : { name: node.name, saved: false },
    ...identity,
  } as const;
  return {
    before: [
      ...provisionSteps(situation, node).map((one) => [one]),
      [step(prepare, owner, `build a new etcd cluster of one from ${source}, with a bumped revision`)],
      course.retiring.map(retireStep),
      [
        step(
          { kind: "adopt-data", node: node.name, ...etcdFoldersOf(template) },
          owner,
          "set its etcd data aside and put the new data in its place",
        ),
      ],
      ...(cloning ? [kubeletStep(situation, node, host), [founderStep(cloning)]] : []),
    ],
    after: [
      [
        step(
          { kind: "reunite", peerUrls: { [node.name]: identity.peerUrl }, bridge: false },
          owner,
          `wait until etcd on ${node.name} serves`,
        ),
      ],
    ],
  };
}
