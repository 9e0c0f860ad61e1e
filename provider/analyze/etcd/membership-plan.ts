import type { Ledger } from "../../formats/ledger.ts";
import { hashOf, toUtf8 } from "../../formats/text.ts";
import {
  type ClusterState,
  hasData,
  type Member,
  type Membership,
  type MembershipPlan,
  nodesOf,
} from "../../model/cluster-state.ts";
import type { SpareData } from "../../model/member.ts";
import type { Observed } from "../../model/observed.ts";
import type { Problem } from "../../problem.ts";
import { describeSource, listNames, type NodeSpec, type Spec, withRole } from "../../spec/spec.ts";
import { momentOf } from "../backups/request.ts";
import { accepts, askConsent } from "../consent.ts";
import { hasQuorum } from "../quorum.ts";

/** The voters that have their data, but no manifest or unit that would run them. */
export function undefinedMembers({ membershipPlan, observed }: ClusterState): NodeSpec[] {
  return nodesOf(membershipPlan.kept).filter(({ name }) => !observed.hosts[name]?.components.etcd);
}

const stays = ({ node }: Member): boolean => node?.roles.includes("etcd") ?? false;

/** A source is restored once, whatever it holds later. It is due again only if all data is gone again. */
function restoreIsDue(spec: Spec, observed: Observed, ledger: Ledger, { clusterId, members }: Membership): boolean {
  if (!spec.restore) return false;
  const source = describeSource(spec.restore);
  const done = ledger.restores.findLast((entry) => entry.source === source || entry.hash === observed.snapshot?.hash);
  if (!done || !clusterId || observed.dataLoss?.isEmptied) return true;
  return !done.finished && (ledger.retired.includes(clusterId) || !members.some(hasData));
}

/** Data that cannot be identified, or a server that runs on something, may still be the only copy. */
function mayHaveData(spec: Spec, observed: Observed): boolean {
  return withRole(spec, "etcd").some(({ name }) => {
    const host = observed.hosts[name];
    return Boolean(host?.etcdData ?? host?.dataFault ?? host?.startedAt.etcd);
  });
}

/** Tells the owner of a `restore` line that has stayed that it does nothing. */
export function restoreWarnings(
  spec: Spec,
  observed: Observed,
  ledger: Ledger,
  { newCluster }: MembershipPlan,
): Problem[] {
  const hash = observed.snapshot?.hash;
  if (!spec.restore || newCluster || !hash || ledger.restores.some((entry) => entry.hash === hash)) return [];
  const source = describeSource(spec.restore);
  if (!ledger.restores.some((entry) => entry.source === source)) return [];
  const remedy = "Delete kubemend:restore. To restore the new one, give that file another name.";
  return [{ found: `${source} was restored before, and holds another snapshot now, which is left alone.`, remedy }];
}

function consent(spec: Spec, value: string, found: string, otherwise: string): Problem[] {
  return accepts(spec, value) ? [] : [{ found, ...askConsent(spec, otherwise, [value]) }];
}

function spareConsent(spec: Spec, { node, path, index, withLog, leftAt }: SpareData): Problem[] {
  const value = `rebuild-${hashOf(toUtf8([node, path, index].join())).slice(0, 16)}`;
  const tail = "the writes of its last moments, which only its log held";
  if (leftAt === undefined) {
    const found = `No member's data is whole, but the database ${path}/snap/db on ${node} is. etcd can be rebuilt from that, without ${tail}.`;
    return consent(spec, value, found, "The damaged data is set aside, not deleted.");
  }
  const found = `etcd can be rebuilt from ${path} on ${node}. That discards what was written since${withLog ? "" : `, and ${tail}`}.`;
  return consent(spec, value, found, "If you meant to start over, move that folder elsewhere instead.");
}

/** Decides between carrying on with the members that are left, rebuilding from a survivor, and restoring. */
export function planMembership(spec: Spec, observed: Observed, ledger: Ledger, membership: Membership): MembershipPlan {
  const { clusterId, members, staleMembers } = membership;
  const declared = withRole(spec, "etcd");
  const voters = members.filter(({ entry }) => !entry.learner);
  const kept = voters.filter((member) => hasData(member) && stays(member));
  const unreachable = members.filter((member) => member.state === "unreachable" && stays(member));
  const quorum = members.some(({ state }) => state === "healthy");
  const restoring = restoreIsDue(spec, observed, ledger, membership);
  const nothing = {
    quorum,
    kept,
    unreachable,
    dead: [],
    leaving: [],
    joining: [],
    archiving: [],
    refusals: [],
    holds: [],
  };

  const spare = restoring ? undefined : observed.spareData;
  if (!restoring && !spare && (quorum || (voters.length > 0 && hasQuorum(voters.length, kept.length)))) {
    // A member that its peers hear is voting, even if it does not answer us.
    const leaving = voters.filter(
      (member) => !stays(member) && hasData(member) && (member.state === "healthy" || member.isActivePeer),
    );
    const dead = members.filter((member) => ![...kept, ...unreachable, ...leaving].includes(member));
    const joining = declared.filter((node) => !nodesOf([...kept, ...unreachable]).includes(node));
    const found = `etcd's membership cannot change while ${listNames(nodesOf(unreachable))} does not answer.`;
    const blocked = unreachable.length > 0 && joining.length + leaving.length > 0;
    return {
      ...nothing,
      dead,
      leaving,
      joining,
      archiving: [...staleMembers, ...nodesOf(dead.filter(hasData))],
      holds: blocked ? [{ found, remedy: "Bring it back, or set `state: absent` on it." }] : [],
    };
  }

  const unseen = declared.filter(({ name }) => !(name in observed.hosts));
  if (unseen.length > 0) {
    const found = `${quorum ? "A restore needs every etcd host" : "No etcd member that answers has a quorum"}, and ${listNames(unseen)} cannot be reached. Nothing is forced: they may only be off.`;
    return {
      ...nothing,
      holds: [{ found, remedy: "Power them on. If they are gone for good, set `state: absent` on each." }],
    };
  }

  // The preview and the run must choose alike. A restore discards the data, and a live cluster's indexes change with every write.
  const progress = ({ name }: NodeSpec): number => (restoring ? 0 : (observed.members[name]?.index ?? 0));
  const survivors = declared
    .filter((node) => nodesOf(kept).includes(node))
    .sort((left, right) => progress(right) - progress(left));
  const seed =
    declared.find(({ name }) => name === spare?.node) ??
    survivors[0] ??
    (restoring ? (staleMembers.find((node) => declared.includes(node)) ?? declared[0]) : undefined);
  const unconfigured = staleMembers.filter(({ name }) => {
    const host = observed.hosts[name];
    return !host?.components.etcd && members.some(({ entry }) => entry.id === host?.etcdData?.memberId);
  });
  if (unconfigured.length > 0 && !restoring && !spare) {
    const found = "etcd's data is there, but not its manifest or unit, and without it there is no quorum.";
    return { ...nothing, refusals: [{ node: listNames(unconfigured), found, remedy: "Put the file back." }] };
  }
  if (!seed) {
    const found = `No etcd node that stays has the cluster's data${mayHaveData(spec, observed) ? " in a form that etcd can start on" : ""}.`;
    const remedy = "Keep a node that has it until the others have joined, or name a snapshot under kubemend:restore.";
    return { ...nothing, refusals: [{ found, remedy }] };
  }

  const renewed = {
    ...nothing,
    kept: [],
    joining: declared.filter((node) => node !== seed),
    archiving: [...staleMembers, ...nodesOf(members.filter(hasData))].filter((node) => node !== seed),
  };
  if (spec.restore && restoring) {
    const source = describeSource(spec.restore);
    const { fault, hash = "" } = observed.snapshot ?? {};
    const found = `Restoring ${source} takes the cluster back to ${momentOf(observed.snapshot)}, and discards everything that was written to etcd since.`;
    const refusals = fault
      ? [{ found: `The snapshot ${source} cannot be restored: ${fault}.`, remedy: "Correct kubemend:restore." }]
      : clusterId || mayHaveData(spec, observed)
        ? consent(
            spec,
            `restore-${clusterId ?? "unidentified"}-${hash.slice(0, 8)}`,
            found,
            "The present data is set aside, not deleted.",
          )
        : [];
    return { ...renewed, newCluster: { node: seed, from: "snapshot" }, refusals };
  }
  if (spare)
    return { ...renewed, newCluster: { node: seed, from: "survivor", spare }, refusals: spareConsent(spec, spare) };
  const intact = listNames(nodesOf(voters.filter((member) => hasData(member) && !stays(member))));
  const otherwise = intact
    ? `The data on ${intact} is intact: to lose nothing, repair with every member first, and remove them in a second \`up\`.`
    : "If another member can be brought back, do that instead.";
  // Where the cluster's id outlives a rebuild, only the members' ids tell one incident from the next.
  const ids = voters.map(({ entry }) => entry.id).sort();
  const { keepsClusterId } = observed.distro;
  const incident = keepsClusterId ? `${clusterId}-${hashOf(ids.join()).slice(0, 8)}` : clusterId;
  const found = `etcd has lost its quorum for good: ${kept.length} of ${voters.length} members remain. It can be rebuilt from ${seed.name}, but writes that only the others held are lost.`;
  return {
    ...renewed,
    newCluster: { node: seed, from: "survivor" },
    refusals: consent(spec, `rebuild-${incident}`, found, otherwise),
  };
}
