import { openNodeChanges } from "../../analyze/nodes.ts";
import { MASTER_PARTS } from "../../model/component.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { type Stage, step } from "../../operations/operation.ts";
import type { Schedule } from "../schedule.ts";

export function joinMasters(schedule: Schedule): Stage[] {
  const { cluster, installer, masters, updates } = schedule;
  const later = masters.filter((target) => schedule.comesLater(target));
  const { joined } = openNodeChanges(cluster);
  const newcomers = masters.filter(({ node }) =>
    joined.some(({ name, role }) => name === node.name && role === "control-plane"),
  );
  return [
    later.flatMap((target) => updates.update(target, MASTER_PARTS, { nodeLists: true })),
    ...(installer.joinMasters?.(cluster, later) ?? []),
    later.flatMap(({ node }) =>
      schedule.blocks.staysDown(node.name, "kube-apiserver") ? [] : step(cluster, awaitApi, { node: node.name }),
    ),
    ...(installer.shareEndpoint?.(cluster, newcomers) ?? []),
  ];
}

export const prepareHosts = ({ cluster, installer }: Schedule): Stage[] => installer.prepareHosts(cluster);
export const joinMembers = ({ cluster, installer }: Schedule): Stage[] => installer.joinMembers(cluster);
export const joinWorkers = ({ cluster, installer, workers }: Schedule): Stage[] =>
  installer.joinWorkers?.(cluster, workers) ?? [];
