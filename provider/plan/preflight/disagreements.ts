import {
  describeDisagreement,
  type Disagreement,
  distinctDisagreements,
  ENCRYPTION,
} from "../../analyze/disagreements.ts";
import { type Cloning, disagreementsIn } from "../../analyze/source-node.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { type ComponentName, partOf } from "../../model/component.ts";
import { listOf, type Problem } from "../../problem.ts";

function remedyFor({ what, component, majority: [model], odd }: Disagreement): string {
  const restart = `restart ${component === "etcd" ? "etcd" : "the control plane"}`;
  // Each API server may have written data that only its own keys can read, so replacing a file could lose that.
  if (what === ENCRYPTION)
    return `Give every master one configuration that keeps all their keys and \`identity\`, and ${restart} on each in turn.`;
  return model
    ? `If ${model} has the right one, copy it to ${listOf(odd)}, and ${restart} there.`
    : `Find out which is right, from a backup or a host that is off. Copy it to the others, and ${restart} there.`;
}

export function disagreementWarnings(cluster: ClusterState): Problem[] {
  return distinctDisagreements(disagreementsIn(cluster)).map((one) => ({
    node: one.odd.join(", "),
    found: `kubemend does not change ${one.what}, and does not copy from a host that differs in it.`,
    remedy: remedyFor(one),
  }));
}

/** The best sibling is odd only where there is no better one. It still serves for the parts that are not in doubt. */
export function disagreementRefusals({ cluster, node, sourceNode }: Cloning, name: ComponentName): Problem[] {
  const isCopied = ({ component, paths }: Disagreement): boolean =>
    partOf(component) === partOf(name) ||
    Boolean(sourceNode.components[name]?.files.includes(paths[sourceNode.name] ?? ""));
  const doubts = disagreementsIn(cluster, sourceNode).filter(
    (one) => one.odd.includes(sourceNode.name) && isCopied(one),
  );
  return distinctDisagreements(doubts).map((one) => ({
    node: node.name,
    found: `it has to be set up like a sibling, but none can be trusted for that. ${describeDisagreement(one)}`,
    remedy: remedyFor(one),
  }));
}
