import { unique } from "../../collections.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import type { Cause, Intent } from "../finding.ts";

export const staleMember: Cause = {
  reason: "StaleMember",
  manual: { sees: "a host runs an etcd that is to be no member", does: "stops it, and sets its data aside" },
  detect: ({ membershipPlan }) =>
    unique(membershipPlan.archiving).map(({ name: node }) => ({
      node,
      kind: "symptom",
      message: `${node} has an etcd that is to be no member of the cluster as it is.`,
      evidence: [{ node, source: "etcd's member list", saw: "it is not among the voters that stay" }],
      // Its control plane would go on from what it has read there.
      wants: [
        { want: "setDataAside", node },
        ...CONTROL_PLANE.map((service): Intent => ({ want: "restart", node, service })),
      ],
    })),
};
