import { createHash } from "node:crypto";
import { unique } from "../collections.ts";
import { describeMap } from "../formats/address.ts";
import type { Spec } from "../spec/spec.ts";
import type { Plan, Step } from "./step.ts";

/** What the runner may do beyond the printed steps, since a broken cluster changes from one second to the next. */
export const STANDING_RULE =
  "lock the cluster and read it again: restart what has stopped since, and halt at any other change";

function permissionsFor(step: Step): string[] {
  switch (step.kind) {
    case "edit":
      return step.edits.length + step.disable.length > 0 ? [`change files on ${step.node}`] : [];
    case "record":
      return step.ledger.moves
        .filter(({ finished, map, endpoint }) => !finished && (endpoint ?? Object.keys(map).length > 0))
        .map(({ map, endpoint }) => `move ${describeMap(map)} ${endpoint?.to ?? ""}`.trim());
    case "remove-member":
      return [`remove etcd member ${step.id}`];
    case "distro":
      return step.harmless ? [] : [`${step.task.name} on ${step.node}`];
    case "add-addresses":
      return Object.keys(step.changes).map((node) => `change the network of ${node}`);
    case "drop-address":
    case "stage-network":
      return [`change the network of ${step.node}`];
    case "balance":
      return [`change files on ${step.node}`];
    case "provision":
    case "install":
    case "join-member":
    case "retire-member":
    case "prepare-data":
    case "adopt-data":
      return [`${step.kind} on ${step.node}`];
    default:
      return [];
  }
}

/** The changes that a plan makes and that the standing rule does not cover. */
export function permissionsOf(plan: Plan): string[] {
  return unique(plan.stages.flat().flatMap(permissionsFor)).sort();
}

/** A host that joins is given what it lacks, and its `before` command changes what that is. */
export function permissionsAfterCommands(spec: Spec, permissions: readonly string[]): string[] {
  const joins = (name: string): boolean =>
    ["install", "join-member"].some((kind) => permissions.includes(`${kind} on ${name}`));
  const prepared = spec.nodes.filter(({ name, awaitsCommand }) => awaitsCommand && joins(name));
  return [...permissions, ...prepared.flatMap(({ name }) => [`provision on ${name}`, `change files on ${name}`])];
}

/**
 * Names one run of one plan, so a saved plan of Pulumi's fits only these very steps.
 * With the hosts' last runs in it, the same repair made a second time gets another id.
 */
export function digestOf(plan: Plan, lastRuns: readonly string[]): string {
  // A move that waits for the next boot has no steps, not even the proof, and bad health must still show.
  if (plan.stages.length + plan.holds.length + plan.findings.length === 0) return "";
  const printed = plan.stages.map((stage) =>
    stage.flatMap(({ lines }) => lines.map((line) => `${line.resource} ${line.text}`)).sort(),
  );
  const essence = JSON.stringify([permissionsOf(plan), printed, lastRuns.toSorted()]);
  return createHash("sha256").update(essence).digest("hex").slice(0, 10);
}
