import type { NodeState } from "../../model/api.ts";
import { type Problem, someOf } from "../../problem.ts";
import { type Spec, withRole } from "../../spec/spec.ts";

const DISK_PRESSURE = "node.kubernetes.io/disk-pressure:NoSchedule";

function takesAnyPod({ unschedulable, taints }: NodeState): boolean {
  return !unschedulable && !taints.some((taint) => /:No(Schedule|Execute)$/.test(taint));
}

/** Why no new pod would get a node. The owner's own taints are no reason, since the owner's pods tolerate them. */
export function whyUnschedulable(spec: Spec, nodes: readonly NodeState[]): Problem | undefined {
  const workers = withRole(spec, "worker").map(({ name }) => name);
  const objects = nodes.filter(({ name }) => workers.includes(name));
  const cordoned = objects.filter(({ unschedulable }) => unschedulable).map(({ name }) => name);
  const pressed = objects.filter(({ taints }) => taints.includes(DISK_PRESSURE)).map(({ name }) => name);
  const isBarred = (name: string): boolean => cordoned.includes(name) || pressed.includes(name);
  if (workers.length === 0 || !workers.every(isBarred) || nodes.some(takesAnyPod)) return undefined;
  const bars = [
    { names: cordoned, what: "cordoned", remedy: "`kubectl uncordon NAME` ends a cordon." },
    { names: pressed, what: "under disk pressure", remedy: "Disk pressure ends some minutes after space is freed." },
  ].filter(({ names }) => names.length > 0);
  return {
    found: `No new pod can run: every worker is ${bars.map(({ what, names }) => `${what} (${someOf(names)})`).join(" or ")}.`,
    remedy: bars.map(({ remedy }) => remedy).join(" "),
  };
}
