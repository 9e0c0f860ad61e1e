import { describeDisagreement, distinctDisagreements } from "../../../analyze/disagreements.ts";
import { disagreementsIn } from "../../../analyze/source-node.ts";
import type { Cause } from "../../../diagnose/finding.ts";

/** Only a person can tell which is right, so nothing is wanted. No node is cloned from the odd one. */
export const mastersDisagree: Cause = {
  reason: "MastersDisagree",
  manual: {
    sees: "the masters' CAs, signing keys or encryption settings differ",
    does: "nothing, and it clones no node from the odd one",
  },
  detect: (cluster) =>
    distinctDisagreements(disagreementsIn(cluster)).map((one) => ({
      message: describeDisagreement(one),
      evidence: Object.entries(one.paths).map(([node, path = "its flags"]) => ({
        node,
        source: path,
        saw: one.faults[node] ?? (one.majority.includes(node) ? "what most have" : "something else"),
      })),
      wants: [],
    })),
};
