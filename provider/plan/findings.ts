import { movedFrom } from "../analyze/addresses/moves.ts";
import { gains, loses } from "../analyze/nodes.ts";
import { hasQuorum } from "../analyze/quorum.ts";
import { unique } from "../collections.ts";
import { ROLES } from "../formats/roles.ts";
import { isHolder, nodeObject, nodesOf, reachable, type Situation } from "../model/cluster-state.ts";
import { type ComponentName, CONTROLLERS } from "../model/component.ts";
import { electsLeader } from "../model/host.ts";
import type { Facts } from "../model/observed.ts";
import { listOf } from "../problem.ts";
import { type NodeSpec, runsKubelet, withRole } from "../spec/spec.ts";
import { neededFileFindings } from "./preflight/needed-files.ts";

export function isLeaderless({ api, hosts }: Facts, component: ComponentName): boolean {
  const elects = Object.values(hosts).every((host) => electsLeader(host, component));
  return api !== undefined && elects && !api.leaders.some((leader) => leader.component === component);
}

/** Members whose hosts do not answer may have a quorum among themselves. */
function quorumFinding({ spec, facts, membership, course }: Situation): string | false {
  const voters = membership.seats.filter(({ member }) => !member.learner);
  const unseen = withRole(spec, "etcd").filter(({ name }) => !(name in facts.hosts));
  const serving = voters.filter(({ state, heard }) => state === "serving" || (state === "off" && heard)).length;
  if (course.quorum)
    return serving < voters.length && `etcd has a quorum, but only ${serving} of ${voters.length} members serve.`;
  if (unseen.length > 0 && hasQuorum(voters.length, unseen.length))
    return `Whether etcd has a quorum is not known without ${listOf(unseen.map(({ name }) => name))}.`;
  if (!membership.clusterId) return "No etcd data was found.";
  return `etcd has no quorum: ${voters.length === 1 ? "its only member does not serve" : `none of its ${voters.length} members serves`}.`;
}

/** What a member's host shows to be wrong with its files. */
function memberFindings({ spec, facts, course }: Situation): string[] {
  return withRole(spec, "etcd").flatMap((node) => {
    const { name } = node;
    const damage = facts.members[name]?.damaged ?? facts.hosts[name]?.dataFault;
    if (damage) return `${name} has damaged etcd data: ${damage}.`;
    const isUndefined = nodesOf(course.kept).includes(node) && !facts.hosts[name]?.components.etcd;
    return isUndefined ? `${name} has its etcd data, but no manifest or unit that runs etcd.` : [];
  });
}

function etcdFindings(situation: Situation): string[] {
  const { membership, facts } = situation;
  const alarms = unique(Object.values(facts.members).flatMap((member) => member.alarms));
  return [
    ...memberFindings(situation),
    quorumFinding(situation),
    ...membership.splinters.map(({ name }) => `${name} holds a second etcd cluster, apart from the real one.`),
    ...membership.seats.map(
      ({ member }) =>
        member.learner && `etcd has a learner at ${member.peerUrls.join(", ")} that never became a member.`,
    ),
    alarms.length > 0 && `etcd has raised the alarm ${listOf(alarms)}.`,
  ].flatMap((finding) => finding || []);
}

function about(subjects: readonly { name: string }[], one: string, many: string): string[] {
  return subjects.length === 0
    ? []
    : [`${listOf(subjects.map(({ name }) => name))} ${subjects.length === 1 ? one : many}`];
}

function joinersOf(situation: Situation): NodeSpec[] {
  return situation.spec.nodes.filter((node) => node.roles.some((role) => gains(situation, node, role)));
}

function nodeFindings(situation: Situation): string[] {
  const { spec, facts, membership } = situation;
  const { seats, splinters } = membership;
  const joiners = joinersOf(situation);
  const blank = joiners.filter(
    (node) =>
      Object.keys(facts.hosts[node.name]?.components ?? {}).length === 0 &&
      (nodeObject(situation, node.name) ?? nodesOf(seats).includes(node)),
  );
  const emptied = nodesOf(seats.filter(({ state, member }) => state === "lost" && !member.learner)).filter(
    (node) =>
      node.roles.includes("etcd") &&
      ![...blank, ...splinters].includes(node) &&
      !(facts.members[node.name]?.damaged ?? facts.hosts[node.name]?.dataFault),
  );
  const explained = [...blank, ...emptied, ...splinters, ...nodesOf(seats.filter(isHolder))];
  const leavers = spec.nodes.filter((node) => ROLES.some((role) => loses(situation, node, role)));
  const silent = spec.nodes.filter(({ name, absent }) => !absent && facts.noAccess[name]?.silent);
  return [
    ...about(silent, "does not answer.", "do not answer."),
    ...about(blank, "is blank, and has to rejoin.", "are blank, and have to rejoin."),
    ...about(emptied, "has lost its etcd data.", "have lost their etcd data."),
    ...about(
      joiners.filter((node) => !explained.includes(node)),
      "has yet to join.",
      "have yet to join.",
    ),
    ...about(
      leavers.filter((node) => node.absent),
      "is to leave.",
      "are to leave.",
    ),
    ...about(
      leavers.filter((node) => !node.absent),
      "is to give up a role.",
      "are to give up a role.",
    ),
  ];
}

function addressFindings(situation: Situation): string[] {
  const from = movedFrom(situation);
  const moves = situation.spec.nodes.flatMap(({ name, address }) =>
    name in from ? `${name} ${from[name]} => ${address}` : [],
  );
  const endpoint = situation.ledger.moves.findLast((move) => move.endpoint && !move.finished)?.endpoint;
  const { advertised, corrections } = situation.addresses;
  const misconfigured = Object.entries(corrections).flatMap(([name, own]) =>
    own.flatMap(({ old, places }) =>
      places.length > 0 ? `${name} has ${old} for its own address in ${listOf(places)}.` : [],
    ),
  );
  const misreported = reachable(situation).flatMap(({ node: { name, address } }) => {
    const reported = nodeObject(situation, name)?.addresses ?? [address];
    return [address, ...(advertised[name] ?? [])].some((one) => reported.includes(one)) || name in from
      ? []
      : `${name} reports the address ${reported.join(", ")}, not ${address}.`;
  });
  return [
    ...(moves.length > 0 ? [`Moved: ${moves.join(", ")}.`] : []),
    ...(endpoint ? [`The endpoint changes: ${endpoint.from} => ${endpoint.to}.`] : []),
    ...misconfigured,
    ...misreported,
  ];
}

function fileFindings(situation: Situation): string[] {
  const hosts = reachable(situation).map(({ host }) => host);
  return [
    ...neededFileFindings(situation),
    ...hosts.flatMap(({ name, strays }) =>
      strays.map(
        ({ path, pod }) => `${name}: ${path} defines ${pod} a second time, and may win over the real manifest.`,
      ),
    ),
  ];
}

function kubernetesFindings(situation: Situation): string[] {
  const { facts } = situation;
  const allSeen = withRole(situation.spec, "control-plane").every(({ name }) => name in facts.hosts);
  if (!facts.api) return [allSeen ? "The Kubernetes API is down." : "No master that answers has a ready API server."];
  const joiners = joinersOf(situation);
  const nodes = reachable(situation).flatMap(({ node }) => (joiners.includes(node) ? [] : node));
  const down = nodes.filter(({ name, roles }) => roles.includes("control-plane") && !facts.apiServers.includes(name));
  const leaderless = CONTROLLERS.filter((name) => isLeaderless(facts, name)).map((name) => ({ name }));
  const unready = nodes.filter((node) => runsKubelet(node) && !nodeObject(situation, node.name)?.ready);
  return [
    ...about(down, "has no ready API server.", "have no ready API server."),
    ...about(leaderless, "has no leader.", "have no leader."),
    ...about(unready, "is not Ready.", "are not Ready."),
  ];
}

/** What is wrong with the cluster, in a few lines: causes first, then symptoms. */
export function findingsOf(situation: Situation): string[] {
  return [nodeFindings, addressFindings, fileFindings, etcdFindings, kubernetesFindings].flatMap((find) =>
    find(situation),
  );
}
