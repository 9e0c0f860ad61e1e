import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import { step } from "../../operations/operation.ts";
import type { Installer, NewCluster } from "../../plan/installer.ts";
import type { Problem } from "../../problem.ts";
import { describeSource, type NodeSpec } from "../../spec/spec.ts";
import { CLONING } from "../cloning/index.ts";
import { runningAs, unitForRoles } from "./config.ts";
import { joins, joinStep, rke2Nodes, startsComponents } from "./joins.ts";
import { archiveRke2Data, uninstallRke2 } from "./operations.ts";
import { ownersManifests } from "./probe.ts";
import { joinRefusals, layoutRefusals } from "./refusals.ts";
import { receiveSnapshot, resetCluster } from "./reset.ts";
import { rollbackRefusals } from "./rollback.ts";
import { planSetup } from "./setup.ts";

function warnings(cluster: ClusterState): Problem[] {
  return reachable(cluster)
    .filter(({ node }) => Object.keys(mapOf(movesAwaiting(cluster.ledger, node.name))).length > 0)
    .flatMap(({ node, host }) =>
      ownersManifests(host)
        .filter((path) => host.oversized.includes(path))
        .map((path) => ({
          node: node.name,
          found: `${path} is too large to be read, and RKE2 applies it at every start.`,
          remedy: "If it holds an old address, change that yourself.",
        })),
    );
}

function newCluster(cluster: ClusterState, node: NodeSpec, from: "survivor" | "snapshot"): NewCluster {
  const { spec, observed, membershipPlan } = cluster;
  const host = observed.hosts[node.name];
  if (!host) return { before: [], after: [] };
  const source = from === "snapshot" && spec.restore ? describeSource(spec.restore) : undefined;
  // RKE2 refuses a reset while `server:` is set.
  const setup = planSetup(cluster, { node, host: runningAs(host, unitForRoles(node)) }, "");
  return {
    before: [
      source ? [step(cluster, receiveSnapshot, { node: node.name, source })] : [],
      membershipPlan.archiving.map(({ name }) => step(cluster, archiveRke2Data, { node: name })),
    ],
    after: [[step(cluster, resetCluster, { node: node.name, source, setup })]],
  };
}

/** RKE2 sets a node up by itself, from its settings and a token. */
export const RKE2_INSTALLER: Installer = {
  unsupported: { liveMove: "RKE2 runs its API servers its own way" },
  refusals: layoutRefusals,
  warnings,
  joinRefusals,
  rollbackRefusals,
  startsComponents,
  archiveData: archiveRke2Data,
  newCluster,
  // Host names and kube-vip are looked after as on any other cluster.
  prepareHosts: CLONING.prepareHosts,
  cleanUp: CLONING.cleanUp,
  joinMembers: (cluster) =>
    rke2Nodes(cluster)
      .filter(({ node }) => cluster.membershipPlan.joining.includes(node))
      .map((target) => [joinStep(cluster, target)]),
  joinWorkers: (cluster, workers) => [
    workers.filter((target) => joins(cluster, target)).map((target) => joinStep(cluster, target)),
  ],
  // One unit runs everything, so nothing can go before the member has left.
  uninstall: (cluster, node, host, names) =>
    names.includes("kubelet") && host.components.kubelet ? [step(cluster, uninstallRke2, { node: node.name })] : [],
};
