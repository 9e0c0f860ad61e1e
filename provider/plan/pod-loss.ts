import type { Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import type { PodAtRisk } from "../survey/facts.ts";
import { accepts, askConsent } from "./consent.ts";

/** With its uid in it, the consent does not pass to a later pod of the same name. */
function consentFor({ name, uid }: PodAtRisk): string {
  return `pod/${name}/${uid.slice(0, 8)}`;
}

export function describeLoss({ name, unmanaged, volumes }: PodAtRisk): string {
  const data = volumes.length > 0 && `its data in ${volumes.join(", ")} is lost`;
  return `${name} (${[unmanaged && "no controller makes it again", data].filter(Boolean).join(", and ")})`;
}

/** The objection to evicting these pods, unless the stack accepts the loss of each. */
export function unacceptedLoss(spec: Spec, pods: readonly PodAtRisk[]): Problem[] {
  const open = pods.filter((pod) => !accepts(spec, consentFor(pod)));
  if (open.length === 0) return [];
  const list = open.map((pod) => `on ${pod.node}, ${describeLoss(pod)}`).join("; ");
  const remedy = `Save what you need first. ${askConsent(spec, pods.map(consentFor))}`;
  return [{ found: `A drain would destroy pods: ${list}.`, remedy }];
}
