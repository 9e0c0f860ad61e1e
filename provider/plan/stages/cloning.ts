import { joinRefusals } from "../checks/blank-host.ts";
import type { Lifecycle } from "../lifecycle.ts";
import { reachable, type Situation } from "../situation/situation.ts";
import type { Stage } from "../step.ts";
import { refoundStages } from "./etcd.ts";
import { controlPlaneStep, endpointServicesStep, hostsStep, kubeletStep, memberStep } from "./joins.ts";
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

/** The usual way: a new node is a healthy sibling, re-addressed. */
export const CLONING: Lifecycle = {
  findings: () => [],
  refusals: () => [],
  warnings: () => [],
  joinRefusals,
  retire: (_, node) => [retireStep(node)],
  refound: refoundStages,
  edit: (_, visit) => visit,
  prepare: (situation) => [reachable(situation).flatMap(({ node, host }) => hostsStep(situation, node, host))],
  joinMembers,
  joinMasters: (situation, masters) => [masters.flatMap(({ node, host }) => controlPlaneStep(situation, node, host))],
  welcomeMasters: (situation, masters) => [
    masters.flatMap(({ node, host }) => endpointServicesStep(situation, node, host)),
  ],
  joinWorkers: (situation, workers) => [workers.flatMap(({ node, host }) => kubeletStep(situation, node, host))],
  uninstall: uninstallStep,
  finish: () => [],
};
