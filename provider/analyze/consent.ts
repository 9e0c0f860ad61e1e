import type { PodAtRisk } from "../model/api.ts";
import { offering, type Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";

/** `kubemend:acceptDataLoss` lists what may be lost, with commas: etcd's writes, and pods. */
function accepted({ acceptDataLoss = "" }: Pick<Spec, "acceptDataLoss">): string[] {
  return acceptDataLoss.split(/[\s,]+/).filter(Boolean);
}

export function accepts(spec: Pick<Spec, "acceptDataLoss">, value: string): boolean {
  return accepted(spec).includes(value);
}

const isPod = (value: string): boolean => value.startsWith("pod/");

/** Asks for these values, and keeps those of the other kind, since one run may need both. */
export function askConsent(
  spec: Pick<Spec, "acceptDataLoss">,
  first: string,
  values: readonly string[],
): Pick<Problem, "remedy" | "setting"> {
  const others = accepted(spec).filter((value) => isPod(value) !== values.some(isPod));
  return offering(`${first} To go on`, "acceptDataLoss", [...others, ...values].join(), Boolean(spec.acceptDataLoss));
}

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
  return [
    {
      found: `A drain would destroy pods: ${list}.`,
      ...askConsent(spec, "Save what you need first.", pods.map(consentFor)),
    },
  ];
}
