import { hasQuorum } from "../../analyze/quorum.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { listOf } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { forMembersDown, toRestartAll } from "../detecting.ts";
import type { Cause, Intent } from "../finding.ts";

/** Members whose hosts do not answer may have a quorum among themselves. */
function describeLack({ spec, observed, membership }: ClusterState, voters: number): string {
  const unseen = withRole(spec, "etcd").filter(({ name }) => !(name in observed.hosts));
  if (unseen.length > 0 && hasQuorum(voters, unseen.length))
    return `Whether etcd has a quorum is not known without ${listOf(unseen.map(({ name }) => name))}.`;
  if (!membership.clusterId) return "No etcd data was found.";
  return `etcd has no quorum: ${voters === 1 ? "its only member does not serve" : `none of its ${voters} members serves`}.`;
}

export const noQuorum: Cause = {
  reason: "NoQuorum",
  manual: {
    sees: "too few members serve",
    does: "starts them again or, with consent, [rebuilds from a survivor](lost-quorum.md)",
  },
  detect(cluster) {
    const { quorum, newCluster } = cluster.membershipPlan;
    if (quorum) return [];
    const { evidence, concerns, wants } = forMembersDown(cluster);
    const rebuild: Intent[] = newCluster?.from === "survivor" ? [{ want: "newCluster" }, ...toRestartAll(cluster)] : [];
    const voters = cluster.membership.members.filter(({ entry }) => !entry.learner).map(({ entry }) => entry.name);
    const list = { source: "etcd's member list", saw: voters.join(", ") || "no host that answers has one" };
    return [
      {
        message: describeLack(cluster, voters.length),
        evidence: [list, ...evidence],
        concerns,
        wants: [...wants, ...rebuild],
      },
    ];
  },
};
