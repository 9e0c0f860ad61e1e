import { mapOf } from "../../analyze/addresses/moves.ts";
import { mountsOf } from "../../analyze/objects/mounts.ts";
import { abandonedAddresses, followingOf, objectsSeen } from "../../analyze/objects/moves.ts";
import { placeOf } from "../../formats/objects/kinds.ts";
import { describeMount } from "../../formats/objects/mounts.ts";
import { restartPods } from "../../operations/api/restart-pods.ts";
import { step } from "../../operations/operation.ts";
import { dueIn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

/** Only with `kubemend:restartPods`. Without it, a warning lists them. */
export const podsMountOldAddress: Cause = {
  reason: "PodsMountOldAddress",
  manual: { change: true, sees: "with `kubemend:restartPods`, a pod mounts an old address", does: "restarts it" },
  detect(cluster) {
    if (!cluster.spec.restartPods) return [];
    const mounts = mountsOf(cluster).filter(({ restartable }) => restartable);
    const isUnseen = !objectsSeen(cluster) && Object.keys(mapOf(followingOf(cluster)?.moves ?? [])).length > 0;
    if (!isUnseen && mounts.length === 0) return [];
    const listed = isUnseen
      ? undefined
      : mounts.map((mount) => ({ place: placeOf(mount.pod), text: describeMount(mount) }));
    const steps = [step(cluster, restartPods, { addresses: Object.keys(abandonedAddresses(cluster)), listed })];
    return [
      {
        kind: "change",
        message: `Pods ${isUnseen ? "may " : ""}mount an old address.`,
        evidence: dueIn("the API", steps),
        wants: [{ want: "steps", phase: "rewriteNamed", stages: [steps] }],
      },
    ];
  },
};
