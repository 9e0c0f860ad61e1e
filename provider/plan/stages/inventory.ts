import { mapOf, openMoves } from "../../analyze/addresses/moves.ts";
import { describeChanges } from "../../analyze/files/describe.ts";
import { effective } from "../../analyze/files/file-changes.ts";
import { placesOf } from "../../analyze/files/managed-files.ts";
import { openTurnover } from "../../analyze/nodes.ts";
import type { Change } from "../../formats/change.ts";
import { inventoryKind } from "../../formats/inventory/index.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { messageOf, type Problem } from "../../problem.ts";
import { type Step, step } from "../step.ts";

function placeOf({ spec }: Situation): string {
  return `${spec.inventory?.file}${spec.inventory?.host ? ` on ${spec.inventory.host}` : ""}`;
}

function inventoryChanges(situation: Situation): Change[] {
  const { spec, facts, distro, ledger } = situation;
  const content = facts.inventory?.content;
  const host = facts.hosts[spec.inventory?.host ?? ""];
  const isVisited = host && placesOf(host, distro, ledger.cluster).some(({ path }) => path === spec.inventory?.file);
  if (content === undefined || isVisited) return [];
  const map = mapOf(openMoves(ledger));
  return effective(content, distro.inventory?.(content, { ...openTurnover(situation), nodes: spec.nodes, map }) ?? []);
}

export function inventoryRefusals(situation: Situation): Problem[] {
  const { facts, distro } = situation;
  const refuse = (fault: string): Problem[] => [
    {
      found: `The inventory ${placeOf(situation)} cannot be used: ${fault.replace(/\.$/, "")}.`,
      remedy: "Correct it, or kubemend:inventory.",
    },
  ];
  if (facts.inventory?.fault) return refuse(facts.inventory.fault);
  if (facts.inventory?.content === undefined) return [];
  if (!distro.name.toLowerCase().startsWith(inventoryKind(facts.inventory.content) ?? "?"))
    return refuse(`it is not one of ${distro.name}'s`);
  try {
    inventoryChanges(situation);
    return [];
  } catch (error) {
    return refuse(messageOf(error));
  }
}

/** Keeps the file under `kubemend:inventory` true. */
export function inventoryStep(situation: Situation): Step[] {
  const changes = inventoryRefusals(situation).length > 0 ? [] : inventoryChanges(situation);
  if (changes.length === 0) return [];
  const details = [describeChanges(situation.facts.inventory?.content ?? "", changes)];
  return [
    step({ kind: "update-inventory", changes }, "ClusterHealth", `update the inventory ${placeOf(situation)}`, details),
  ];
}
