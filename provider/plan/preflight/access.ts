import type { ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";

/** A master that is silent at an address it never had is more likely mistyped than off. */
export function accessProblems({ spec, observed, believed }: ClusterState): {
  refusals: Problem[];
  warnings: Problem[];
} {
  const failures = spec.nodes.flatMap((node) => {
    const failure = observed.noAccess[node.name];
    const atKnownAddress = believed[node.name]?.length === 1 && believed[node.name]?.[0] === node.address;
    const bearable = failure?.silent && (!isControlPlaneOrEtcd(node) || atKnownAddress);
    return failure && !node.absent ? [{ problem: failure.problem, bearable }] : [];
  });
  const pending = "It stays pending, and catches up in a later `up`.";
  return {
    refusals: failures.filter(({ bearable }) => !bearable).map(({ problem }) => problem),
    warnings: failures
      .filter(({ bearable }) => bearable)
      .map(({ problem }) => ({ ...problem, found: `${problem.found} ${pending}` })),
  };
}
