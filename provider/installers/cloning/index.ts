import { asRunBy } from "../../analyze/files/managed-files.ts";
import { HOST_SERVICES } from "../../analyze/host/services.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import { archiveData } from "../../operations/etcd/archive-data.ts";
import { sideBySide, type Stage } from "../../operations/operation.ts";
import type { Installer } from "../../plan/installer.ts";
import { disagreementWarnings } from "../../plan/preflight/disagreements.ts";
import type { Problem } from "../../problem.ts";
import { endpointServicesStep, installAddons, removeAddons } from "./addons.ts";
import { joinRefusals, leftToCommands, uncheckedWarnings } from "./blank-host.ts";
import { controlPlaneStep, hostnameStep, hostsStep, kubeletStep, memberStep, redefineStep } from "./joins.ts";
import { releaseStage } from "./kube-vip.ts";
import { newClusterStages } from "./new-cluster.ts";
import { provisionSteps } from "./software.ts";
import { uninstallStep } from "./uninstall.ts";

function joinMembers(cluster: ClusterState): Stage[] {
  const { membershipPlan } = cluster;
  // The founder of a restored cluster has its kubelet already.
  const masters = reachable(cluster).filter(
    ({ node, host }) =>
      node.roles.includes("control-plane") && (membershipPlan.newCluster?.node !== node || host.components.etcd),
  );
  return [
    masters.flatMap(({ node, host }) => kubeletStep(cluster, node, host)),
    ...membershipPlan.joining.map((node) => memberStep(cluster, node)),
  ];
}

function prepare(cluster: ClusterState): Stage[] {
  const { newCluster } = cluster.membershipPlan;
  const steps = reachable(cluster).map(({ node, host }) => [
    ...hostsStep(cluster, node, host),
    ...hostnameStep(cluster, node, host),
    ...(newCluster?.node === node ? [] : provisionSteps(cluster, node)),
  ]);
  return [...sideBySide(steps), ...installAddons(cluster)];
}

function warnings(cluster: ClusterState): Problem[] {
  const byHand = reachable(cluster).flatMap(({ node, host }) =>
    HOST_SERVICES.filter(
      (service) => service.local && asRunBy(host, cluster.distro, service)?.launch && !host.units[service.name],
    ).map(({ name }) => ({
      node: node.name,
      found: `${name} has no unit, so it will not start at the next boot.`,
      remedy: "Give it one.",
    })),
  );
  return [...disagreementWarnings(cluster), ...byHand, ...leftToCommands(cluster), ...uncheckedWarnings(cluster)];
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
  joinMasters: (cluster, masters) => [
    removeAddons(
      cluster,
      masters.map(({ node }) => node),
    ),
    masters.flatMap(({ node, host }) => controlPlaneStep(cluster, node, host)),
  ],
  shareEndpoint: (cluster, masters) => [masters.flatMap(({ node, host }) => endpointServicesStep(cluster, node, host))],
  joinWorkers: (cluster, workers) => [workers.flatMap(({ node, host }) => kubeletStep(cluster, node, host))],
  uninstall: uninstallStep,
  cleanUp: (cluster) => [
    releaseStage(cluster),
    removeAddons(
      cluster,
      cluster.spec.nodes.filter(({ roles }) => !roles.includes("control-plane")),
    ),
  ],
};

/** For an installer of which the operator should know more when the cluster changes. */
export function cloningWith(more: Installer["warnings"], refusals?: Installer["refusals"]): Installer {
  return { ...CLONING, refusals, warnings: (cluster) => [...warnings(cluster), ...more(cluster)] };
}
