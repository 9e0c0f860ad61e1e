import { movedFrom } from "../analyze/addresses/moves.ts";
import { understand } from "../analyze/analyze.ts";
import { unsupportedNodes } from "../analyze/identity.ts";
import { missingComponents } from "../analyze/nodes.ts";
import { uniqueBy } from "../collections.ts";
import { lifecycleOf } from "../distros/lifecycles.ts";
import { nodeObject, nodesOf, reachable, type Situation } from "../model/cluster-state.ts";
import type { Facts } from "../model/observed.ts";
import { ownerOf, type ResourceId } from "../model/resources.ts";
import { describeProblem, type Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import { findingsOf } from "./findings.ts";
import { closingLedger, openingLedger, sameLedger } from "./ledgers.ts";
import { oncePerFile } from "./linked-files.ts";
import { moveHolds, moveRefusals, moveWarnings } from "./live/checks.ts";
import { addAddresses, stageAddresses } from "./live/interfaces.ts";
import { type PendingMove, understandMove } from "./live/move.ts";
import { scheduleMove } from "./live/schedule.ts";
import { accessProblems } from "./preflight/access.ts";
import { secondAddressProblems } from "./preflight/dual-stack.ts";
import { refusalsFor, warningsFor } from "./preflight/index.ts";
import { doubtsAbout, noHostAnswers } from "./preflight/unknown.ts";
import { backupSteps } from "./stages/etcd.ts";
import { leftoverSteps } from "./stages/leftovers.ts";
import { type Plan, type Stage, type Step, step } from "./step.ts";

const NO_PLAN: Plan = { findings: [], warnings: [], refusals: [], holds: [], stages: [], replaced: [], movedFrom: {} };

function distinct(problems: readonly Problem[]): Problem[] {
  return uniqueBy(problems, describeProblem);
}

function replacedResources(situation: Situation): ResourceId[] {
  const members = nodesOf(situation.membership.seats);
  return reachable(situation).flatMap(({ node, host }) => {
    const wasThere =
      members.includes(node) || nodeObject(situation, node.name) !== undefined || node.name in situation.recorded.nodes;
    return [
      ...(members.includes(node) && situation.course.joining.includes(node) ? [ownerOf(node, "etcd")] : []),
      ...(wasThere && missingComponents(node, host).includes("kubelet") ? [ownerOf(node, "kubelet")] : []),
    ];
  });
}

/** Whether a step can harm etcd's data or the API, as opposed to a single worker. */
function isWeighty(situation: Situation, step: Step): boolean {
  const node = situation.spec.nodes.find(({ name }) => "node" in step && name === step.node);
  const onWorker = node?.roles.length === 1 && node.roles[0] === "worker";
  return (
    !onWorker &&
    step.kind !== "mark-node" &&
    step.kind !== "update-inventory" &&
    !(step.kind === "edit" && step.restart.length + step.disable.length === 0)
  );
}

/** Puts the clean-up, the backup, the ledger and the proof around the changes. */
function withSafeguards(
  move: PendingMove,
  changes: readonly Stage[],
  behind: readonly string[],
  unwell: boolean,
): Stage[] {
  const { situation } = move;
  const leftovers = leftoverSteps(situation);
  const closing = closingLedger(situation, behind);
  const changed = changes.length + leftovers.length > 0;
  const outdated = !sameLedger(closing, situation.recorded);
  if (!changed && !outdated && !unwell) return [];
  return [
    leftovers,
    changes.flat().some((one) => isWeighty(situation, one)) ? backupSteps(situation) : [],
    // Before the ledger, since a failure here is undone and then no move has begun.
    addAddresses(move),
    changed
      ? [
          step(
            { kind: "record", ledger: openingLedger(situation) },
            "RepairPlan",
            "note on every host what is about to change",
          ),
        ]
      : [],
    ...changes,
    changed || outdated
      ? [step({ kind: "record", ledger: closing }, "ClusterHealth", "note on every host where the nodes are")]
      : [],
    [step({ kind: "prove", changed }, "ClusterHealth", "prove that the cluster works")],
  ].filter((stage) => stage.length > 0);
}

/** What it takes to get from the facts to the declared cluster. Pure. `mistakes` are those in the stack file. */
export function makePlan(spec: Spec, facts: Facts, mistakes: readonly Problem[] = []): Plan {
  // Such a cluster's etcd and API cannot be read, so anything else that was said of it would mislead.
  const unsupported = unsupportedNodes(spec, facts);
  if (unsupported.length > 0) return { ...NO_PLAN, refusals: [...mistakes, ...unsupported] };
  const understood = understand(spec, facts);
  const silence = noHostAnswers(understood);
  if (silence.length > 0) return { ...NO_PLAN, refusals: [...mistakes, ...silence] };
  const access = accessProblems(understood);
  const doubts = doubtsAbout(understood);
  if (doubts.length > 0)
    return { ...NO_PLAN, refusals: [...mistakes, ...access.refusals, ...doubts], warnings: access.warnings };
  const move = understandMove(understood);
  const { situation } = move;
  const second = secondAddressProblems(situation);
  const isStaged = move.mode === "next-boot";
  const { stages: scheduled, deferred } = scheduleMove(move);
  const { stages: changes, refusals: disagreements } = oncePerFile(situation.facts, scheduled);
  // A move that has not begun is nothing wrong.
  const today = (move.waiting.length > 0 && move.present?.situation) || situation;
  const findings = [...lifecycleOf(today).findings(today), ...findingsOf(today)];
  const behind = spec.nodes
    .filter(({ name, absent }) => !absent && !(name in situation.facts.hosts))
    .map(({ name }) => name);
  const stages = isStaged
    ? stageAddresses(move)
    : withSafeguards(move, changes, [...behind, ...deferred], findings.length > 0);
  const refusals = distinct([
    ...mistakes,
    ...access.refusals,
    ...second.refusals,
    ...disagreements,
    ...situation.refusals,
    ...refusalsFor(situation, stages.flat()),
    ...moveRefusals(move),
  ]);
  const { holds } = situation.course;
  const stopped = refusals.length + holds.length > 0;
  return {
    findings,
    refusals,
    holds: [...holds, ...moveHolds(move), ...(isStaged ? [] : second.holds)],
    warnings: distinct([
      ...access.warnings,
      ...warningsFor(situation, stages.flat(), deferred),
      ...(stopped ? [] : moveWarnings(move)),
    ]),
    stages: stopped ? [] : stages,
    replaced: stopped ? [] : replacedResources(situation),
    movedFrom: movedFrom(situation),
    endpoint: (isStaged ? today : situation).endpoint,
    caveat: situation.distro.caveat,
  };
}
