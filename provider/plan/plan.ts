import { movedFrom } from "../analyze/addresses/moves.ts";
import { analyze } from "../analyze/analyze.ts";
import { withFilesPutBack } from "../analyze/files/put-back.ts";
import { unsupportedNodes } from "../analyze/identity.ts";
import { missingComponents } from "../analyze/nodes.ts";
import { plannedAdvertiseAddress, plannedPeerUrl } from "../analyze/parts.ts";
import { uniqueBy } from "../collections.ts";
import { CAUSES, CAUSES_OF_SILENCE } from "../diagnose/causes.ts";
import { diagnose } from "../diagnose/diagnose.ts";
import { type Cause, faultsAmong, type Finding } from "../diagnose/finding.ts";
import { assessRisks } from "../diagnose/risks.ts";
import { type ClusterState, nodeObject, nodesOf, reachable } from "../model/cluster-state.ts";
import type { Observed } from "../model/observed.ts";
import { ownerOf, type ResourceId } from "../model/resources.ts";
import { describeProblem, type Problem } from "../problem.ts";
import { type Spec, withRole } from "../spec/spec.ts";
import { Blocks } from "./blocks.ts";
import type { Installer } from "./installer.ts";
import { Intents } from "./intents.ts";
import { moveHolds, moveRefusals, moveWarnings } from "./live/checks.ts";
import { stageAddresses } from "./live/interfaces.ts";
import { analyzeMove, type PendingMove } from "./live/move.ts";
import { outageWarnings } from "./outages.ts";
import { planPhases } from "./phases.ts";
import { accessProblems } from "./preflight/access.ts";
import { secondAddressProblems } from "./preflight/dual-stack.ts";
import { refusalsFor, warningsFor } from "./preflight/index.ts";
import { doubtsAbout, noHostAnswers } from "./preflight/unknown.ts";
import type { Plan } from "./result.ts";
import { Schedule } from "./schedule.ts";

const NO_PLAN: Plan = {
  isUnread: true,
  risks: [],
  unchecked: [],
  findings: [],
  warnings: [],
  refusals: [],
  holds: [],
  stages: [],
  replaced: [],
  movedFrom: {},
};

function distinct(problems: readonly Problem[]): Problem[] {
  return uniqueBy(problems, describeProblem);
}

function replacedResources(cluster: ClusterState): ResourceId[] {
  const members = nodesOf(cluster.membership.members);
  return reachable(cluster).flatMap(({ node, host }) => {
    const wasThere =
      members.includes(node) || nodeObject(cluster, node.name) !== undefined || node.name in cluster.recorded.nodes;
    return [
      ...(members.includes(node) && cluster.membershipPlan.joining.includes(node) ? [ownerOf(node, "etcd")] : []),
      ...(wasThere && missingComponents(node, host).includes("kubelet") ? [ownerOf(node, "kubelet")] : []),
    ];
  });
}

/** A move that has not begun is nothing wrong, so the faults are then those of the cluster at its old addresses. */
function findingsToday(
  { waiting, present }: PendingMove,
  findings: readonly Finding[],
  causes: readonly Cause[],
): readonly Finding[] {
  if (waiting.length === 0 || !present) return findings;
  const ahead = findings.map((finding): Finding => ({ ...finding, kind: "change" }));
  return [...faultsAmong(diagnose(present.cluster, causes)), ...ahead];
}

/** The part of a distribution that plans. */
export interface Planning {
  readonly installer: Installer;
  /** The causes that only it has. They are printed first. */
  readonly causes: readonly Cause[];
}

export function planWith(
  { installer, causes: own }: Planning,
  spec: Spec,
  observed: Observed,
  mistakes: readonly Problem[],
): Plan {
  // Such a cluster's etcd and API cannot be read, so anything else that was said of it would mislead.
  const unsupported = unsupportedNodes(spec, observed);
  if (unsupported.length > 0) return { ...NO_PLAN, refusals: [...mistakes, ...unsupported] };
  const analyzed = analyze(spec, withFilesPutBack(spec, observed));
  const silence = noHostAnswers(analyzed);
  if (silence.length > 0) return { ...NO_PLAN, refusals: [...mistakes, ...silence] };
  const access = accessProblems(analyzed);
  const doubts = doubtsAbout(analyzed);
  if (doubts.length > 0) {
    const findings = diagnose(analyzed, CAUSES_OF_SILENCE);
    const known = new Intents(findings).of("operator").map(({ problem }) => problem);
    return {
      ...NO_PLAN,
      findings,
      refusals: [...mistakes, ...access.refusals, ...known, ...doubts],
      warnings: access.warnings,
    };
  }
  const move = analyzeMove(analyzed, installer);
  const { cluster } = move;
  const causes = [...own, ...CAUSES];
  const found = diagnose(cluster, causes);
  const findings = findingsToday(move, found, causes);
  const intents = new Intents(found);
  const schedule = new Schedule(move, intents, installer, new Blocks(cluster, found));
  const phases = planPhases(schedule, faultsAmong(findings).length > 0);
  const isStaged = move.mode === "next-boot";
  const stages = isStaged ? intents.cite(stageAddresses(move), ["followMove"]) : phases.stages;
  const second = secondAddressProblems(cluster);
  const refusals = distinct([
    ...mistakes,
    ...access.refusals,
    ...second.refusals,
    ...phases.refusals,
    ...cluster.refusals,
    ...intents.of("refusal").map(({ problem }) => problem),
    ...refusalsFor(cluster, installer, stages.flat()),
    ...moveRefusals(move),
  ]);
  const { holds } = cluster.membershipPlan;
  const stopped = refusals.length + holds.length > 0;
  return {
    findings,
    ...assessRisks(cluster),
    refusals,
    holds: [...holds, ...moveHolds(move), ...(isStaged ? [] : second.holds)],
    warnings: distinct([
      ...[...schedule.blocks.failing, ...schedule.blocks.borne].filter((problem) => !refusals.includes(problem)),
      ...access.warnings,
      ...warningsFor(cluster, installer, stages.flat(), [...schedule.deferred]),
      ...(stopped ? [] : [...outageWarnings(cluster, stages), ...moveWarnings(move)]),
    ]),
    stages: stopped ? [] : stages,
    replaced: stopped ? [] : replacedResources(cluster),
    movedFrom: movedFrom(cluster),
    peerUrls: Object.fromEntries(withRole(spec, "etcd").map((node) => [node.name, plannedPeerUrl(cluster, node)])),
    advertiseAddresses: Object.fromEntries(
      withRole(spec, "control-plane").map((node) => [node.name, plannedAdvertiseAddress(cluster, node)]),
    ),
    endpoint: ((isStaged && move.present?.cluster) || cluster).endpoint,
    caveat: cluster.distro.caveat,
  };
}
