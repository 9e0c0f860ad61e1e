import { unique } from "../../collections.ts";
import { lacksService } from "../../formats/objects/webhooks.ts";
import type { Admission, Webhook, Workloads } from "../../model/workloads.ts";
import { listOf, offering } from "../../problem.ts";
import type { Spec } from "../../spec/spec.ts";
import { type Failure, notChecked, type Verdict } from "./verdict.ts";

export interface DeadWebhook extends Webhook {
  readonly said: string;
}

const describeWrite = (resource: string): string =>
  resource === "pods" ? "a pod would be admitted" : `a repair could change ${resource}`;

/** Those that fail closed, and that a dry run could not call or that have nothing to call. */
export function deadWebhooks({ webhooks, dryRuns }: Admission): DeadWebhook[] {
  return webhooks.flatMap((webhook) => {
    const { name, target, backends, bypass } = webhook;
    const said = dryRuns.find((run) => run.webhook === name)?.said;
    return !bypass && (said ?? backends.length === 0)
      ? { ...webhook, said: said ?? `nothing runs behind ${target}` }
      : [];
  });
}

/** A server names only the first that fails. One without a backend counts too, unless its selectors let our writes by. */
export function blockingWebhooks(admission: Admission): DeadWebhook[] {
  const { dryRuns } = admission;
  const blocked = dryRuns.filter(({ outcome }) => outcome === "blocked");
  return deadWebhooks(admission).filter(({ resources }) =>
    blocked.some(({ resource }) => resources.includes(resource)),
  );
}

export function askBypass(spec: Spec, names: readonly string[]): Pick<Failure, "remedy" | "setting"> {
  const value = unique([...spec.bypassWebhooks, ...names]).join();
  const lead = "Start its backend or, to have it bypassed until that runs";
  return offering(lead, "bypassWebhooks", value, spec.bypassWebhooks.length > 0);
}

export function blockedBy(spec: Spec, admission: Admission, { name, resources, said }: DeadWebhook): Failure {
  const hit = admission.dryRuns.filter((run) => run.outcome === "blocked" && resources.includes(run.resource));
  const others = hit.map(({ resource }) => resource).filter((resource) => resource !== "pods");
  const effects = [
    ...(hit.length > others.length ? ["no pod can be made"] : []),
    ...(others.length > 0 ? [`a repair cannot change ${listOf(others)}`] : []),
  ];
  return {
    check: "admission",
    nodes: [],
    found: `The webhook ${name} does not answer, so ${effects.join(", and ")}: ${said}.`,
    evidence: [{ source: "a dry run", saw: said }],
    isLasting: lacksService(said),
    ...askBypass(
      spec,
      blockingWebhooks(admission).map((one) => one.name),
    ),
  };
}

export function judgeAdmission(spec: Spec, reading: Workloads["admission"]): Verdict {
  if ("error" in reading) return { failures: [], unchecked: [notChecked(describeWrite("pods"), reading.error, true)] };
  const { dryRuns } = reading.value;
  const blocking = blockingWebhooks(reading.value);
  // A server may still call a webhook that has just been bypassed or deleted.
  const open = dryRuns.filter(
    ({ outcome, webhook }) => outcome !== "admitted" && !blocking.some(({ name }) => name === webhook),
  );
  return {
    failures: blocking.map((webhook) => blockedBy(spec, reading.value, webhook)),
    unchecked: [
      ...(dryRuns.length === 0 ? [notChecked(describeWrite("pods"), "Kubernetes has dry runs from 1.13")] : []),
      ...open.map(({ resource, outcome, said }) =>
        notChecked(
          describeWrite(resource),
          outcome === "denied" ? `the dry run was denied (${said})` : said,
          outcome !== "denied",
        ),
      ),
    ],
  };
}

/** A backend runs that was not there when the webhook failed. */
export function hasNewBackend({ backends, bypass }: Webhook): boolean {
  return backends.some((backend) => !bypass?.backends.includes(backend));
}
