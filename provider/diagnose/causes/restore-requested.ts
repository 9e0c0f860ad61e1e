import { describeSource } from "../../spec/spec.ts";
import { inStack, toRestartAll } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const restoreRequested: Cause = {
  reason: "RestoreRequested",
  manual: {
    change: true,
    sees: "`kubemend:restore` names a source that was not restored yet",
    does: "[restores it](restore.md)",
  },
  detect(cluster) {
    const { spec, membershipPlan } = cluster;
    if (!spec.restore || membershipPlan.newCluster?.from !== "snapshot") return [];
    return [
      {
        kind: "change",
        message: `${describeSource(spec.restore)} has yet to be restored.`,
        evidence: [inStack(undefined, "it has kubemend:restore")],
        wants: [{ want: "newCluster" }, ...toRestartAll(cluster)],
      },
    ];
  },
};
