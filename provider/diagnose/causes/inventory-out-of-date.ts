import { mapOf, openMoves } from "../../analyze/addresses/moves.ts";
import { effective } from "../../analyze/files/file-changes.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { openNodeChanges } from "../../analyze/nodes.ts";
import { cloningFor, memberIdentity } from "../../analyze/source-node.ts";
import { inventoryKind } from "../../formats/inventory/index.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { inventoryPlace, updateInventory, type UpdateInventory } from "../../operations/host/update-inventory.ts";
import { step } from "../../operations/operation.ts";
import { messageOf } from "../../problem.ts";
import { dueIn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

/** The names that the members which run as units have, or are about to get. */
function memberNames(cluster: ClusterState): Record<string, string> {
  const names = reachable(cluster).flatMap(({ node, host }) => {
    if (!node.roles.includes("etcd")) return [];
    const isNew = !host.components.etcd || cluster.membershipPlan.joining.includes(node);
    const cloning = isNew ? cloningFor(cluster, node, "etcd") : undefined;
    const etcd = (cloning?.sourceNode ?? host).components.etcd;
    const name = cloning ? memberIdentity(cloning).name : etcd?.flags.name;
    return etcd?.unit && name ? [[node.name, name] as const] : [];
  });
  const silent = cluster.membershipPlan.unreachable.flatMap(({ node, entry }) =>
    node && names.length > 0 ? [[node.name, entry.name] as const] : [],
  );
  return Object.fromEntries([...names, ...silent]);
}

function inventoryChanges(cluster: ClusterState): UpdateInventory[] {
  const { spec, observed, distro, ledger } = cluster;
  const content = observed.inventory?.content;
  const host = observed.hosts[spec.inventory?.host ?? ""];
  const isVisited =
    host && managedFilesOn(host, distro, ledger.cluster).some(({ path }) => path === spec.inventory?.file);
  if (content === undefined || isVisited) return [];
  const map = mapOf(openMoves(ledger));
  const nodesNow = { ...openNodeChanges(cluster), nodes: spec.nodes, map, memberNames: memberNames(cluster) };
  const edits = [
    { changes: effective(content, distro.inventory?.(content, nodesNow) ?? []) },
    ...Object.entries(observed.inventory?.beside ?? {}).map(([beside, text]) => ({
      beside,
      changes: effective(text, distro.inventoryVariables?.(beside, text, nodesNow) ?? []),
    })),
  ];
  return edits.filter(({ changes }) => changes.length > 0);
}

/** What has to change in it, or why it cannot be used. */
function compare(cluster: ClusterState): UpdateInventory[] | string {
  const { content, fault } = cluster.observed.inventory ?? {};
  const { name } = cluster.distro;
  if (fault || content === undefined) return fault ?? [];
  if (!name.toLowerCase().startsWith(inventoryKind(content) ?? "?")) return `it is not one of ${name}'s`;
  try {
    return inventoryChanges(cluster);
  } catch (error) {
    return messageOf(error);
  }
}

/** Keeps the file under `kubemend:inventory` true. */
export const inventoryOutOfDate: Cause = {
  reason: "InventoryOutOfDate",
  manual: { change: true, sees: "the file under `kubemend:inventory` differs from the stack", does: "edits it" },
  detect(cluster) {
    const [changes, place] = [compare(cluster), inventoryPlace(cluster.spec)];
    if (typeof changes === "string") {
      const found = `The inventory ${place} cannot be used: ${changes.replace(/\.$/, "")}.`;
      const problem = { found, remedy: "Correct it, or kubemend:inventory." };
      return [
        {
          kind: "change",
          message: found,
          evidence: [{ source: place, saw: changes }],
          wants: [{ want: "refusal", problem }],
        },
      ];
    }
    if (changes.length === 0) return [];
    const steps = changes.map((edit) => step(cluster, updateInventory, edit));
    return [
      {
        kind: "change",
        message: `The inventory ${place} differs from the stack.`,
        evidence: dueIn(place, steps),
        wants: [{ want: "steps", phase: "updateInventory", stages: [steps] }],
      },
    ];
  },
};
