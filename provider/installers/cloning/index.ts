import { asRunBy, stoppedServices } from "../../analyze/files/managed-files.ts";
import { HOST_SERVICES } from "../../analyze/host/services.ts";
import { disagreementsIn } from "../../analyze/source-node.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Lifecycle } from "../../plan/installer.ts";
import { describeDisagreements, disagreementWarnings } from "../../plan/preflight/disagreements.ts";
import { refoundStages } from "../../plan/stages/etcd.ts";
import type { Stage } from "../../plan/step.ts";
import type { Problem } from "../../problem.ts";
import { endpointServicesStep, installCompanions, removeCompanions, sideBySide } from "./addons.ts";
import { joinRefusals, leftToCommands, uncheckedWarnings } from "./blank-host.ts";
import { controlPlaneStep, hostnameStep, hostsStep, kubeletStep, memberStep, redefineStep } from "./joins.ts";
import { releaseStage } from "./kube-vip.ts";
import { provisionSteps } from "./software.ts";
import { retireStep, uninstallStep } from "./uninstall.ts";

function joinMembers(situation: Situation): Stage[] {
  const { course } = situation;
  // The founder of a restored cluster has its kubelet already.
  const masters = reachable(situation).filter(
    ({ node, host }) => node.roles.includes("control-plane") && (course.refound?.node !== node || host.components.etcd),
  );
  return [
    masters.flatMap(({ node, host }) => kubeletStep(situation, node, host)),
    ...course.joining.map((node) => memberStep(situation, node)),
  ];
}

function prepare(situation: Situation): Stage[] {
  const { refound } = situation.course;
  const steps = reachable(situation).map(({ node, host }) => [
    ...hostsStep(situation, node, host),
    ...hostnameStep(situation, node, host),
    ...(refound?.node === node ? [] : provisionSteps(situation, node)),
  ]);
  return [...sideBySide(steps), ...installCompanions(situation)];
}

function findings(situation: Situation): string[] {
  const stopped = reachable(situation).flatMap(({ node, host }) =>
    stoppedServices(host, situation.distro).map(({ name }) => `${node.name}: ${name} is not running.`),
  );
  return [...describeDisagreements(disagreementsIn(situation)), ...stopped];
}

function warnings(situation: Situation): Problem[] {
  const byHand = reachable(situation).flatMap(({ node, host }) =>
    HOST_SERVICES.filter(
      (service) => service.local && asRunBy(host, situation.distro, service)?.launch && !host.units[service.name],
    ).map(({ name }) => ({
      node: node.name,
      found: `${name} has no unit, so it will not start at the next boot.`,
      remedy: "Give it one.",
    })),
  );
  return [
    ...disagreementWarnings(situation),
    ...byHand,
    ...leftToCommands(situation),
    ...uncheckedWarnings(situation),
    ...(situation.distro.warnings?.(situation) ?? []),
  ];
}

/** The usual way: a new node is a healthy sibling, re-addressed. */
export const CLONING: Lifecycle = {
  findings,
  refusals: () => [],
  warnings,
  joinRefusals,
  retire: (_, node) => [retireStep(node)],
  refound: refoundStages,
  redefineMember: redefineStep,
  mustRestart: (_situation, _host, _name, stuck) => stuck,
  edit: (_, visit) => visit,
  prepare,
  joinMembers,
  // A promoted worker's own balancer holds the port that its API server needs.
  joinMasters: (situation, masters) => [
    removeCompanions(
      situation,
      masters.map(({ node }) => node),
    ),
    masters.flatMap(({ node, host }) => controlPlaneStep(situation, node, host)),
  ],
  welcomeMasters: (situation, masters) => [
    masters.flatMap(({ node, host }) => endpointServicesStep(situation, node, host)),
  ],
  joinWorkers: (situation, workers) => [workers.flatMap(({ node, host }) => kubeletStep(situation, node, host))],
  uninstall: uninstallStep,
  finish: (situation) => [
    releaseStage(situation),
    removeCompanions(
      situation,
      situation.spec.nodes.filter(({ roles }) => !roles.includes("control-plane")),
    ),
  ],
};
