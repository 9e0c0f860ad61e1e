import { hasNewBackend } from "../../analyze/workloads/admission.ts";
import { unique } from "../../collections.ts";
import { valueIn } from "../../model/workloads.ts";
import { reinstateWebhooks } from "../../operations/api/bypass-webhooks.ts";
import { step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import type { Cause } from "../finding.ts";

export const webhookBypassed: Cause = {
  reason: "WebhookBypassed",
  manual: {
    sees: "a bypassed webhook has a backend again, or the stack no longer names it",
    does: "[puts it back](webhooks.md)",
    change: true,
  },
  detect(cluster) {
    const names = cluster.spec.bypassWebhooks;
    const due = (valueIn(cluster.observed.workloads?.admission)?.webhooks ?? []).filter(
      (webhook) => webhook.bypass && (hasNewBackend(webhook) || !names.includes(webhook.name)),
    );
    const listed = unique(due.map(({ name }) => name));
    if (listed.length === 0 || cluster.membershipPlan.newCluster) return [];
    return [
      {
        kind: "change",
        message: `The bypass of ${listOf(listed)} is over.`,
        evidence: due.map(({ name, backends }) => ({
          source: "the API",
          saw: `${name} is bypassed, and has ${backends.length} backends`,
        })),
        wants: [
          { want: "steps", phase: "afterApiWrites", stages: [[step(cluster, reinstateWebhooks, { names, listed })]] },
        ],
      },
    ];
  },
};
