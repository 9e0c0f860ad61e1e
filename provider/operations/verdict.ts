import { type Spec, withRole } from "../spec/spec.ts";

/** What `up` says at the end of its proof. `pending` are the hosts that did not answer. */
export function verdictOf(
  spec: Spec,
  doubts: readonly string[],
  isUnknown: boolean,
  pending: readonly string[],
): string {
  if (doubts.length > 0) return `Every part answers, but the cluster is not sound. ${doubts.join(" ")}`;
  if (isUnknown) return "No fault was found, but a check could not be made.";
  if (pending.length === 0) return "The cluster works.";
  const workers = withRole(spec, "worker");
  const hasNoWorker = workers.length > 0 && workers.every(({ name }) => pending.includes(name));
  const state = hasNoWorker ? "The control plane works, but no worker answers to run pods." : "The cluster works.";
  return `${state} Still pending, for a later \`up\`: ${pending.join(", ")}.`;
}
