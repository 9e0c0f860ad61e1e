import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { step } from "../../operations/operation.ts";
import type { Installer, NewCluster } from "../../plan/installer.ts";
import type { Problem } from "../../problem.ts";
import { describeSource, type NodeSpec } from "../../spec/spec.ts";
import { CLONING } from "../cloning/index.ts";
import { runningAs, unitFor } from "./config.ts";
import { joins, joinStep, rke2Nodes, startsComponents } from "./joins.ts";
import { archiveRke2Data, uninstallRke2 } from "./operations.ts";
import { ownersManifests } from "./probe.ts";
import { joinRefusals, layoutRefusals } from "./refusals.ts";
import { receiveSnapshot, resetCluster } from "./reset.ts";
import { rollbackRefusals } from "./rollback.ts";
import { planSetup } from "./setup.ts";

function warnings(situation: Situation): Problem[] {
  return reachable(situation)
    .filter(({ node }) => Object.keys(mapOf(movesAwaiting(situation.ledger, node.name))).length > 0)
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

function newCluster(situation: Situation, node: NodeSpec, from: "survivor" | "snapshot"): NewCluster {
  const { spec, facts, course } = situation;
  const host = facts.hosts[node.name];
  if (!host) return { before: [], after: [] };
  const source = from === "snapshot" && spec.restore ? describeSource(spec.restore) : undefined;
  // RKE2 refuses a reset while `server:` is set.
  const setup = planSetup(situation, { node, host: runningAs(host, unitFor(node)) }, "");
  return {
    before: [
      source ? [step(situation, receiveSnapshot, { node: node.name, source })] : [],
      course.retiring.map(({ name }) => step(situation, archiveRke2Data, { node: name })),
    ],
    after: [[step(situation, resetCluster, { node: node.name, source, setup })]],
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
  joinMembers: (situation) =>
    rke2Nodes(situation)
      .filter(({ node }) => situation.course.joining.includes(node))
      .map((site) => [joinStep(situation, site)]),
  joinWorkers: (situation, workers) => [
    workers.filter((site) => joins(situation, site)).map((site) => joinStep(situation, site)),
  ],
  // One unit runs everything, so nothing can go before the member has left.
  uninstall: (situation, node, host, names) =>
    names.includes("kubelet") && host.components.kubelet ? [step(situation, uninstallRke2, { node: node.name })] : [],
};
