import { asRunBy } from "../../analyze/files/managed-files.ts";
import { HOST_SERVICES } from "../../analyze/host/services.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { archiveData } from "../../operations/etcd/archive-data.ts";
import { sideBySide, type Stage } from "../../operations/operation.ts";
import type { Installer } from "../../plan/installer.ts";
import { disagreementWarnings } from "../../plan/preflight/disagreements.ts";
import type { Problem } from "../../problem.ts";
import { endpointServicesStep, installCompanions, removeCompanions } from "./addons.ts";
import { joinRefusals, leftToCommands, uncheckedWarnings } from "./blank-host.ts";
import { controlPlaneStep, hostnameStep, hostsStep, kubeletStep, memberStep, redefineStep } from "./joins.ts";
import { releaseStage } from "./kube-vip.ts";
import { newClusterStages } from "./new-cluster.ts";
import { provisionSteps } from "./software.ts";
import { uninstallStep } from "./uninstall.ts";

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
  return [...disagreementWarnings(situation), ...byHand, ...leftToCommands(situation), ...uncheckedWarnings(situation)];
}

/** The usual way: a new node is a healthy sibling, re-addressed. */
export const CLONING: Installer = {
  unsupported: {},
  warnings,
  joinRefusals,
  archiveData,
  newCluster: newClusterStages,
  restoreManifest: redefineStep,
  prepareHosts: prepare,
  joinMembers,
  // A promoted worker's own balancer holds the port that its API server needs.
  joinMasters: (situation, masters) => [
    removeCompanions(
      situation,
      masters.map(({ node }) => node),
    ),
    masters.flatMap(({ node, host }) => controlPlaneStep(situation, node, host)),
  ],
  shareEndpoint: (situation, masters) => [
    masters.flatMap(({ node, host }) => endpointServicesStep(situation, node, host)),
  ],
  joinWorkers: (situation, workers) => [workers.flatMap(({ node, host }) => kubeletStep(situation, node, host))],
  uninstall: uninstallStep,
  cleanUp: (situation) => [
    releaseStage(situation),
    removeCompanions(
      situation,
      situation.spec.nodes.filter(({ roles }) => !roles.includes("control-plane")),
    ),
  ],
};

/** For an installer of which the operator should know more when the cluster changes. */
export function cloningWith(more: Installer["warnings"]): Installer {
  return { ...CLONING, warnings: (situation) => [...warnings(situation), ...more(situation)] };
}
