import { unique } from "../../collections.ts";
import { listOf } from "../../problem.ts";
import type { Cause } from "../finding.ts";

/** Where most members agree, the others count as damaged instead. */
export const membersDiffer: Cause = {
  reason: "MembersDiffer",
  manual: {
    sees: "the members' data differs, and no majority has the same",
    does: "[leaves the choice to you](damaged-etcd.md)",
  },
  detect({ observed, membershipPlan }) {
    const hashed = Object.entries(observed.members).flatMap(([node, { hash, damaged }]) =>
      hash && !damaged ? { node, ...hash } : [],
    );
    if (unique(hashed.map(({ value }) => value)).length < 2 || membershipPlan.newCluster) return [];
    const found = `The etcd members on ${listOf(hashed.map(({ node }) => node))} have different data, and there is no majority.`;
    const remedy =
      "Stop etcd on the hosts whose data you do not want and move its `member` folder elsewhere, or name a snapshot under kubemend:restore.";
    return [
      {
        message: found,
        evidence: hashed.map(({ node, revision, value }) => ({
          node,
          source: "etcd",
          saw: `the hash ${value} at revision ${revision}`,
        })),
        wants: [{ want: "refusal", problem: { found, remedy } }],
      },
    ];
  },
};
