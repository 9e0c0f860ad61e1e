// Unknown is not down. A read that failed, or two that contradict each other, leave nothing to plan from.
import { contradictions, isConcerned, SETTLE } from "../../analyze/contradictions.ts";
import { hasQuorum } from "../../analyze/quorum.ts";
import { hasData, type ClusterState } from "../../model/cluster-state.ts";
import { TOO_SLOW } from "../../model/observed.ts";
import type { Problem } from "../../problem.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";

/** With no master or etcd host to look at, nothing can be said of etcd or the API. */
export function noHostAnswers({ spec, observed }: ClusterState): Problem[] {
  const cores = spec.nodes.filter((node) => isControlPlaneOrEtcd(node) && node.address);
  if (
    cores.some(({ name }) => name in observed.hosts) ||
    (cores.length === 0 && Object.keys(observed.hosts).length > 0)
  )
    return [];
  const failures = spec.nodes.flatMap(({ name, absent }) => (absent ? [] : (observed.noAccess[name] ?? [])));
  const silent = failures.filter((failure) => failure.silent).map(({ problem }) => problem);
  const refused = failures.filter((failure) => !failure.silent).map(({ problem }) => problem);
  if (cores.length === 0 || !cores.every(({ name }) => observed.noAccess[name]?.silent)) return [...refused, ...silent];
  const who = Object.keys(observed.hosts).length + refused.length === 0 ? "No host" : "No master or etcd host";
  const lines = silent.map(({ node, found }) => `\n    ${node}: ${found}`).join("");
  const remedy =
    "Check the way from this machine to them, such as a VPN, and their addresses. If they have yet to move there, give each its previousAddress and hostKey.";
  return [{ found: `${who} answers.${lines}\n   `, remedy }, ...refused];
}

function failedReads({ spec, observed }: ClusterState): Problem[] {
  const unknown = (what: string, reasons: readonly (readonly [string, string | undefined])[]): Problem[] =>
    reasons
      .filter(([node, reason]) => reason !== undefined && isConcerned(spec, observed, node))
      .map(([node, reason]) => ({
        node,
        found: `whether ${what} works is not known: ${reason}.`,
        remedy:
          reason === TOO_SLOW
            ? "Try again when the host or the link is less busy. If the process hangs, end it: with none, it counts as down."
            : "Mend that. Nothing is repaired on a guess.",
      }));
  const leavers = spec.nodes.flatMap(({ name, absent }) => {
    const failure = absent ? observed.noAccess[name] : undefined;
    return failure?.loggedIn ? [{ ...failure.problem, remedy: "Mend that, or power the machine off." }] : [];
  });
  return [
    ...unknown(
      "its etcd",
      Object.entries(observed.members).map(([name, member]) => [name, member.unknown] as const),
    ),
    ...unknown("its API server", Object.entries(observed.unknownApiServers ?? {})),
    ...leavers,
    ...(observed.failedReads ?? []),
  ];
}

/** A member that looks gone or cut off, while its peers say otherwise. */
function signsOfLife({ observed, membership: { members }, membershipPlan }: ClusterState): Problem[] {
  const voters = members.filter(({ entry }) => !entry.learner);
  const connected = voters.filter((member) => {
    const peers = observed.members[member.node?.name ?? ""]?.activePeers ?? [];
    const working = voters.filter((other) => hasData(other) && peers.includes(other.entry.id));
    return hasData(member) && working.length > 0 && hasQuorum(voters.length, working.length + 1);
  });
  const electing = {
    node: connected.map(({ node }) => node?.name).join(", "),
    found:
      "etcd has no leader just now, but is in touch with enough members to elect one. A restart would not help that.",
    remedy: "Try again. If it lasts, etcd's log tells why; slow disks and busy processors are the usual causes.",
  };
  const unrecognised = members.flatMap(({ entry, node, state, isActivePeer }) => {
    const host = observed.hosts[node?.name ?? ""];
    const listens = host?.listeners?.some(({ port }) => entry.peerUrls.some((url) => url.endsWith(`:${port}`)));
    if (state !== "dataLost" || !isActivePeer || !listens || host?.components.etcd) return [];
    return {
      node: host?.name,
      found: `its peers hear etcd member ${entry.name} and its peer port is open, but no manifest or unit of etcd was found. ${SETTLE}`,
      remedy: "kubemend reads etcd as a static pod or a systemd unit.",
    };
  });
  return [...(!membershipPlan.quorum && connected.length > 0 ? [electing] : []), ...unrecognised];
}

export function doubtsAbout(cluster: ClusterState): Problem[] {
  const failed = failedReads(cluster);
  return failed.length > 0 ? failed : [...contradictions(cluster.spec, cluster.observed), ...signsOfLife(cluster)];
}
