import { hasStaleUrl, peerUrlOf } from "../../analyze/etcd/peer-urls.ts";
import { cloningFor, memberIdentity, templateOf } from "../../analyze/source-node.ts";
import { unique } from "../../collections.ts";
import { founderStep, kubeletStep } from "../../installers/cloning/joins.ts";
import { provisionSteps } from "../../installers/cloning/software.ts";
import { retireStep } from "../../installers/cloning/uninstall.ts";
import { isHolder, nodesOf, type Seat, type Situation } from "../../model/cluster-state.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import { listOf } from "../../problem.ts";
import { describeSource, type NodeSpec } from "../../spec/spec.ts";
import { type Stage, type Step, step } from "../step.ts";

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
