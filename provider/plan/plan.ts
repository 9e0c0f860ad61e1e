import { lifecycleOf } from "../distros/lifecycles.ts";
import { describeProblem, type Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import type { Facts } from "../survey/facts.ts";
import { accessProblems } from "./checks/access.ts";
import { refusalsFor, warningsFor } from "./checks/index.ts";
import { findingsOf, movedFrom } from "./findings.ts";
import { closingLedger, openingLedger, sameLedger } from "./ledgers.ts";
import { ownerOf } from "./owner.ts";
import { nodesOf } from "./situation/recovery.ts";
import { missingComponents, nodeObject, reachable, type Situation, understand } from "./situation/situation.ts";
import { backupSteps } from "./stages/etcd.ts";
import { scheduleChanges } from "./stages/schedule.ts";
import { type Plan, type ResourceId, type Stage, step, type Step } from "./step.ts";

function distinct(problems: readonly Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [describeProblem(problem), problem])).values()];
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
  situation: Situation,
  changes: readonly Stage[],
  behind: readonly string[],
  unwell: boolean,
): Stage[] {
  const leftovers = reachable(situation)
    .filter(({ host }) => host.leftovers)
    .map(({ node }) =>
      step(
        { kind: "clear-leftovers", node: node.name },
        "RepairPlan",
        `clear what an interrupted run left on ${node.name}`,
      ),
    );
  const closing = closingLedger(situation, behind);
  const changed = changes.length + leftovers.length > 0;
  const outdated = !sameLedger(closing, situation.recorded);
  if (!changed && !outdated && !unwell) return [];
  return [
    leftovers,
    changes.flat().some((one) => isWeighty(situation, one)) ? backupSteps(situation) : [],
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
  const situation = understand(spec, facts);
  const access = accessProblems(situation);
  const { stages: changes, deferred } = scheduleChanges(situation);
  const blind = Object.keys(situation.facts.hosts).length === 0;
  const findings = blind ? [] : [...lifecycleOf(situation).findings(situation), ...findingsOf(situation)];
  const behind = spec.nodes
    .filter(({ name, absent }) => !absent && !(name in situation.facts.hosts))
    .map(({ name }) => name);
  const stages = withSafeguards(situation, changes, [...behind, ...deferred], findings.length > 0);
  const refusals = distinct([
    ...mistakes,
    ...access.refusals,
    ...(blind ? [] : [...situation.refusals, ...refusalsFor(situation, stages.flat())]),
  ]);
  const { holds } = situation.course;
  const stopped = refusals.length + holds.length > 0;
  return {
    findings,
    refusals,
    holds,
    warnings: distinct([...access.warnings, ...warningsFor(situation, stages.flat(), deferred)]),
    stages: stopped ? [] : stages,
    replaced: stopped ? [] : replacedResources(situation),
    movedFrom: movedFrom(situation),
    endpoint: situation.endpoint,
    caveat: situation.distro.caveat,
  };
}
