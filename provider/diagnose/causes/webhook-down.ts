import { blockedBy, blockingWebhooks, deadWebhooks } from "../../analyze/workloads/admission.ts";
import { uniqueBy } from "../../collections.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { valueIn } from "../../model/workloads.ts";
import { bypassWebhooks, reinstateWebhooks } from "../../operations/api/bypass-webhooks.ts";
import { step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { inStack, leftFailing } from "../detecting.ts";
import type { Cause, Detection, Intent, OpenPhase } from "../finding.ts";

/** Every master may have to join first. */
function firstPhaseWithApi(cluster: ClusterState): OpenPhase {
  const { joining, newCluster } = cluster.membershipPlan;
  const hasServer = reachable(cluster).some(
    ({ node, host }) =>
      host.components["kube-apiserver"] && !joining.includes(node) && (!newCluster || newCluster.node === node),
  );
  return hasServer ? "beforeApiWrites" : "afterJoins";
}

function bypassing(cluster: ClusterState, listed?: readonly string[]): Intent[] {
  const args = { names: cluster.spec.bypassWebhooks, listed };
  return [
    { want: "steps", phase: firstPhaseWithApi(cluster), stages: [[step(cluster, bypassWebhooks, args)]] },
    { want: "steps", phase: "afterApiWrites", stages: [[step(cluster, reinstateWebhooks, args)]] },
  ];
}

/** A webhook may be what keeps the cluster safe, so it is bypassed only once the stack says so. */
export const webhookDown: Cause = {
  reason: "WebhookDown",
  manual: {
    sees: "a webhook that does not answer blocks new pods, or a repair's own writes",
    does: "[bypasses it until its backend runs](webhooks.md), once the stack says so",
  },
  detect(cluster) {
    const { spec, observed, membershipPlan } = cluster;
    if (!observed.api || membershipPlan.newCluster) {
      const evidence = [inStack(undefined, `bypassWebhooks names ${listOf(spec.bypassWebhooks)}`)];
      const message = "A webhook may have to be bypassed.";
      return spec.bypassWebhooks.length > 0 ? [{ kind: "change", message, evidence, wants: bypassing(cluster) }] : [];
    }
    const admission = valueIn(observed.workloads?.admission);
    if (!admission) return [];
    const blocking = blockingWebhooks(admission).map(({ name }) => name);
    const dead = uniqueBy(deadWebhooks(admission), ({ name }) => name);
    const allowed = dead.map(({ name }) => name).filter((name) => spec.bypassWebhooks.includes(name));
    return dead.flatMap((webhook): Detection[] => {
      const { name, said } = webhook;
      // One pair of steps serves them all.
      const wants = name === allowed[0] ? bypassing(cluster, allowed) : [];
      const failing = leftFailing(blockedBy(spec, admission, webhook));
      if (blocking.includes(name)) return [allowed.includes(name) ? { ...failing, wants } : failing];
      const message = `The webhook ${name} does not answer: ${said}.`;
      return allowed.includes(name)
        ? [{ kind: "change", message, evidence: [{ source: "the API", saw: said }], wants }]
        : [];
    });
  },
};
