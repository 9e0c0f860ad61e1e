import { isDeepStrictEqual } from "node:util";
import type { Ledger, RecordedNode } from "../formats/ledger.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { describeSource } from "../spec/spec.ts";
import { idOfRequest, savedObjectsOf } from "./backups/request.ts";

function recordedNodes({ spec, observed, recorded, membership }: ClusterState): Record<string, RecordedNode> {
  const nodes = spec.nodes
    .filter((node) => !node.absent)
    .map((node): [string, RecordedNode] => {
      const { name, address, roles, taints } = node;
      const memberId = roles.includes("etcd")
        ? membership.members.find((member) => member.node === node)?.entry.id
        : undefined;
      const hostKey = name in observed.hosts ? node.login.hostKey : recorded.nodes[name]?.hostKey;
      return [name, { address, roles, hostKey, memberId, labels: Object.keys(node.labels), taints }];
    });
  // A node whose line was deleted is still there, and may be given `state: absent` later.
  const unlisted = Object.entries(recorded.nodes).filter(
    ([name, { roles }]) => roles.length > 0 && !spec.nodes.some((node) => node.name === name),
  );
  // A node that was given up unseen may come back with its old data, so where to look for it is kept.
  const unseen = Object.entries(recorded.nodes)
    .filter(([name]) => !(name in observed.hosts) && spec.nodes.some((node) => node.name === name && node.absent))
    .map(([name, { address, hostKey }]): [string, RecordedNode] => [
      name,
      { address, hostKey, roles: [], labels: [], taints: [] },
    ]);
  return Object.fromEntries([...unlisted, ...unseen, ...nodes]);
}

/** Written before the first change. Roles, labels and taints stay as they were, so that a resumed run sees what changed. */
export function openingLedger(cluster: ClusterState): Ledger {
  const { ledger, spec, observed, membershipPlan, membership } = cluster;
  const nodes = Object.entries(recordedNodes(cluster)).map(
    ([name, node]) =>
      [name, { ...node, ...ledger.nodes[name], address: node.address, memberId: node.memberId }] as const,
  );
  const hash = observed.snapshot?.hash ?? "";
  const restore = membershipPlan.newCluster?.from === "snapshot" && spec.restore;
  const replaced =
    membershipPlan.newCluster && membership.clusterId && !ledger.retired.includes(membership.clusterId)
      ? [membership.clusterId]
      : [];
  return {
    ...ledger,
    serial: ledger.serial + 1,
    distro: cluster.distro.name,
    nodes: { ...ledger.nodes, ...Object.fromEntries(nodes) },
    retired: [...ledger.retired, ...replaced],
    restores: restore
      ? [
          ...ledger.restores.filter((entry) => entry.hash !== hash),
          { source: describeSource(restore), hash, finished: false },
        ]
      : ledger.restores,
  };
}

/** Written once everything is done. Only the `deferred` hosts, and those that do not answer, still have moves to follow. */
export function closingLedger(cluster: ClusterState, deferred: readonly string[] = []): Ledger {
  const silent = cluster.spec.nodes.filter(({ name, absent }) => !absent && !(name in cluster.observed.hosts));
  const behind = [...silent.map(({ name }) => name), ...deferred];
  const opening = openingLedger(cluster);
  const request = cluster.spec.restoreObjects;
  return {
    ...opening,
    serial: opening.serial + 1,
    ...(cluster.distro.endpointOn && cluster.endpoint && { endpoint: cluster.endpoint }),
    nodes: recordedNodes(cluster),
    moves: opening.moves.map((move) => ({
      ...move,
      finished: true,
      waiting: move.waiting.filter((name) => behind.includes(name)),
    })),
    restores: opening.restores.map((entry) => ({ ...entry, finished: true })),
    ...(request && savedObjectsOf(cluster) && { restoredObjects: idOfRequest(request) }),
  };
}

/** A ledger that only lacks the distribution's name is not worth a run. */
export function sameLedger(next: Ledger, recorded: Ledger): boolean {
  const asStored = (ledger: Ledger): unknown =>
    JSON.parse(JSON.stringify({ ...ledger, serial: 0, distro: recorded.distro && ledger.distro }));
  return isDeepStrictEqual(asStored(next), asStored(recorded));
}
