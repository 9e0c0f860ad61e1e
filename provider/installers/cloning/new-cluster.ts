import { peerUrlOf } from "../../analyze/etcd/peer-urls.ts";
import { cloningFor, memberIdentity, sourceNodeOf } from "../../analyze/source-node.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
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
export function newClusterStages(cluster: ClusterState, node: NodeSpec, from: "survivor" | "snapshot"): NewCluster {
  const { observed, membershipPlan } = cluster;
  const host = observed.hosts[node.name];
  const own = host?.components.etcd;
  const cloning = own ? undefined : cloningFor(cluster, node, "etcd");
  const sourceNode = cloning?.sourceNode ?? host;
  if (!host || !sourceNode) return { before: [], after: [] };
  const identity = cloning
    ? memberIdentity(cloning)
    : { name: own?.flags.name ?? node.name, peerUrl: peerUrlOf(cluster, host) };
  const { path, withLog = false } = membershipPlan.newCluster?.spare ?? {};
  const spare = path ? { path, withLog } : undefined;
  const source = cloning ? sourceNodeOf(cloning) : { name: node.name, saved: false };
  return {
    before: [
      ...provisionSteps(cluster, node).map((one) => [one]),
      [step(cluster, restoreDataDir, { node: node.name, from, spare, sourceNode: source, ...identity })],
      membershipPlan.archiving.map(({ name }) => step(cluster, archiveData, { node: name })),
      [step(cluster, swapDataDir, { node: node.name, ...etcdFoldersOf(sourceNode) })],
      // A blank host has neither a kubelet nor etcd's settings.
      ...(cloning ? [kubeletStep(cluster, node, host), [etcdStep(cloning, "the restored data")]] : []),
    ],
    after: [[step(cluster, updatePeerUrls, { peerUrls: { [node.name]: identity.peerUrl }, redirectsOldUrls: false })]],
  };
}
