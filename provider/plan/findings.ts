import { unique } from "../collections.ts";
import { isHostAddress } from "../formats/address.ts";
import { runsKubelet, withRole } from "../spec/spec.ts";
import { type ComponentName, CONTROLLERS, type Facts } from "../survey/facts.ts";
import { listOf } from "./files/describe.ts";
import { daysLeft } from "./files/file-changes.ts";
import { mapOf, movesAwaiting } from "./situation/pending.ts";
import { gains, loses, nodeObject, reachable, type Situation } from "./situation/situation.ts";

// Twice the default lease duration.
const STALE_LEADER = 30_000;

export function isLeaderless(facts: Facts, component: ComponentName): boolean {
  if (!facts.api) return false;
  const leader = facts.api.leaders.find((one) => one.component === component);
  const offset = Object.values(facts.hosts).find(({ hostname }) => hostname === leader?.hostname)?.clockOffset ?? 0;
  return !leader || facts.now + offset - leader.renewedAt > STALE_LEADER;
}

/** By node, the address that it is moving from. */
export function movedFrom({ spec, ledger, recorded }: Situation): Record<string, string> {
  const fresh = ledger === recorded ? [] : ledger.moves.slice(-1);
  const pairs = spec.nodes.flatMap(({ name, address }) => {
    const maps = [mapOf(fresh), mapOf(movesAwaiting(ledger, name))];
    const old = maps.flatMap((map) => Object.keys(map).filter((key) => map[key] === address))[0];
    return old && isHostAddress(address) ? [[name, old] as const] : [];
  });
  return Object.fromEntries(pairs);
}

function etcdFindings({ membership, course, facts }: Situation): string[] {
  const voters = membership.seats.filter(({ member }) => !member.learner);
  const names = (state: string): string[] =>
    voters.filter((seat) => seat.state === state).map((s) => s.node?.name ?? s.member.name);
  const alarms = unique(Object.values(facts.members).flatMap((member) => member.alarms));
  const serving = names("serving").length;
  return [
    !membership.clusterId
      ? "No etcd data was found."
      : !course.quorum
        ? `etcd has no quorum: none of its ${voters.length} members serves.`
        : serving < voters.length && `etcd has a quorum, but only ${serving} of ${voters.length} members serve.`,
    ...membership.splinters.map(({ name }) => `${name} holds a second etcd cluster, apart from the real one.`),
    ...membership.seats.map(
      ({ member }) =>
        member.learner && `etcd has a learner at ${member.peerUrls.join(", ")} that never became a member.`,
    ),
    alarms.length > 0 && `etcd has raised the alarm ${listOf(alarms)}.`,
  ].flatMap((finding) => finding || []);
}

/** What is wrong with the cluster, in a few lines: causes first, then symptoms. */
export function findingsOf(situation: Situation): string[] {
  const { spec, facts, membership } = situation;
  const hosts = reachable(situation);
  const about = (names: readonly string[], one: string, many = one): string[] =>
    names.length === 0 ? [] : [`${listOf(names)} ${names.length === 1 ? one : many}`];
  const moves = Object.entries(movedFrom(situation)).map(
    ([name, old]) => `${name} ${old} => ${spec.nodes.find((n) => n.name === name)?.address}`,
  );
  const joiners = hosts
    .filter(({ node }) => node.roles.some((role) => gains(situation, node, role)))
    .map(({ node }) => node);
  const wasKnown = ({ name }: { name: string }): boolean =>
    nodeObject(situation, name) !== undefined || membership.seats.some((seat) => seat.node?.name === name);
  const blank = joiners.filter(
    (node) => wasKnown(node) && Object.keys(facts.hosts[node.name]?.components ?? {}).length === 0,
  );
  const emptied = membership.seats.flatMap(({ state, node, member }) =>
    state === "lost" &&
    node?.roles.includes("etcd") &&
    !member.learner &&
    !blank.includes(node) &&
    !membership.splinters.includes(node)
      ? [node]
      : [],
  );
  const leavers = spec.nodes.filter((node) =>
    (["etcd", "control-plane", "worker"] as const).some((role) => loses(situation, node, role)),
  );
  const expired = hosts.filter(({ host }) =>
    host.certificates.some(
      (certificate) =>
        daysLeft(certificate, facts.now) < 0 &&
        certificate.authority &&
        Object.values(host.components).some(({ files }) => files.includes(certificate.path)),
    ),
  );
  const masters = withRole(spec, "control-plane").filter((node) => !joiners.includes(node) && node.name in facts.hosts);
  const kubelets = hosts
    .filter(({ node }) => facts.api && runsKubelet(node) && !joiners.includes(node))
    .map(({ node }) => node);
  const named = (nodes: readonly { name: string }[]): string[] => nodes.map(({ name }) => name);
  const newEndpoint = situation.ledger.moves.findLast((move) => move.endpoint && !move.finished)?.endpoint;
  return [
    ...about(
      named(spec.nodes.filter(({ name, absent }) => !absent && facts.noAccess[name]?.silent)),
      "does not answer.",
      "do not answer.",
    ),
    ...about(named(blank), "is blank, and has to rejoin.", "are blank, and have to rejoin."),
    ...about(named(emptied), "has lost its etcd data.", "have lost their etcd data."),
    ...(moves.length > 0 ? [`Moved: ${moves.join(", ")}.`] : []),
    ...(newEndpoint ? [`The endpoint changes: ${newEndpoint.from} => ${newEndpoint.to}.`] : []),
    ...about(
      named(
        joiners.filter(
          (node) => !blank.includes(node) && !emptied.includes(node) && !membership.splinters.includes(node),
        ),
      ),
      "has yet to join.",
      "have yet to join.",
    ),
    ...about(named(leavers.filter((node) => node.absent)), "is to leave.", "are to leave."),
    ...about(named(leavers.filter((node) => !node.absent)), "is to give up a role.", "are to give up a role."),
    ...about(named(expired.map(({ node }) => node)), "has expired certificates.", "have expired certificates."),
    ...hosts.flatMap(({ node, host }) =>
      host.strays.map(
        ({ path, pod }) => `${node.name}: ${path} defines ${pod} a second time, and may win over the real manifest.`,
      ),
    ),
    ...etcdFindings(situation),
    ...(facts.api
      ? about(
          named(masters.filter(({ name }) => !facts.apiServers.includes(name))),
          "has no ready API server.",
          "have no ready API server.",
        )
      : ["The Kubernetes API is down."]),
    ...about(
      CONTROLLERS.filter((name) => isLeaderless(facts, name)),
      "has no leader.",
      "have no leader.",
    ),
    ...about(
      named(kubelets.filter(({ name }) => !nodeObject(situation, name)?.ready)),
      "is not Ready.",
      "are not Ready.",
    ),
    ...kubelets.flatMap(({ name, address }) => {
      const reported = nodeObject(situation, name)?.addresses ?? [address];
      return reported.includes(address) || name in movedFrom(situation)
        ? []
        : [`${name} reports the address ${reported.join(", ")}, not ${address}.`];
    }),
  ];
}
