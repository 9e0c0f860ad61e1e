import { peerUrlOf } from "../../analyze/etcd/peer-urls.ts";
import { cloningFor, memberIdentity, templateOf } from "../../analyze/source-node.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { archiveData } from "../../operations/etcd/archive-data.ts";
import { restoreDataDir } from "../../operations/etcd/restore-data-dir.ts";
import { swapDataDir } from "../../operations/etcd/swap-data-dir.ts";
import { updatePeerUrls } from "../../operations/etcd/update-peer-urls.ts";
import { step } from "../../operations/operation.ts";
import type { NewCluster } from "../../plan/installer.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { etcdStep, kubeletStep } from "./joins.ts";
import { provisionSteps } from "./software.ts";

/** The new data is made and checked on the side first, so that a failure there has cost nothing. */
export function newClusterStages(situation: Situation, node: NodeSpec, from: "survivor" | "snapshot"): NewCluster {
  const { facts, course } = situation;
  const host = facts.hosts[node.name];
  const own = host?.components.etcd;
  const cloning = own ? undefined : cloningFor(situation, node, "etcd");
  const template = cloning?.template ?? host;
  if (!host || !template) return { before: [], after: [] };
  const identity = cloning
    ? memberIdentity(cloning)
    : { name: own?.flags.name ?? node.name, peerUrl: peerUrlOf(situation, host) };
  const source = cloning ? templateOf(cloning) : { name: node.name, saved: false };
  return {
    before: [
      ...provisionSteps(situation, node).map((one) => [one]),
      [step(situation, restoreDataDir, { node: node.name, from, template: source, ...identity })],
      course.retiring.map(({ name }) => step(situation, archiveData, { node: name })),
      [step(situation, swapDataDir, { node: node.name, ...etcdFoldersOf(template) })],
      // A blank host has neither a kubelet nor etcd's settings.
      ...(cloning ? [kubeletStep(situation, node, host), [etcdStep(cloning, "the restored data")]] : []),
    ],
    after: [[step(situation, updatePeerUrls, { peerUrls: { [node.name]: identity.peerUrl }, bridge: false })]],
  };
}
