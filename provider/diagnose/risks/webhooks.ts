import { askBypass, blockingWebhooks, deadWebhooks, hasNewBackend } from "../../analyze/workloads/admission.ts";
import { valueIn } from "../../model/workloads.ts";
import { listOf } from "../../problem.ts";
import type { RiskCheck } from "./risk.ts";

export const webhookWithoutBackend: RiskCheck = {
  reason: "WebhookWithoutBackend",
  sees: "a webhook that fails closed has no backend, though the dry runs got by it",
  detect({ spec, observed }) {
    const admission = valueIn(observed.workloads?.admission);
    if (!admission) return [];
    const blocking = blockingWebhooks(admission).map(({ name }) => name);
    const dead = deadWebhooks(admission).filter(
      ({ name }) => !blocking.includes(name) && !spec.bypassWebhooks.includes(name),
    );
    return dead.map(({ name, target, resources }) => ({
      found: `Nothing runs behind ${target}, so the webhook ${name} blocks the ${listOf(resources)} that it selects, also in a repair.`,
      ...askBypass(spec, [...blocking, ...dead.map((one) => one.name)]),
    }));
  },
};

export const webhookIgnored: RiskCheck = {
  reason: "WebhookIgnored",
  sees: "kubemend has bypassed a webhook, and its backend does not run yet",
  detect: ({ spec, observed }) =>
    (valueIn(observed.workloads?.admission)?.webhooks ?? [])
      .filter((webhook) => webhook.bypass && !hasNewBackend(webhook) && spec.bypassWebhooks.includes(webhook.name))
      .map(({ name, target }) => ({
        found: `The webhook ${name} is bypassed, so it checks and changes nothing.`,
        remedy: `Once ${target} runs, \`pulumi up\` puts it back. So does taking it out of kubemend:bypassWebhooks.`,
      })),
};
