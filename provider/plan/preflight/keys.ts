import { outlastsRun } from "../../analyze/files/authorities.ts";
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { removesRole } from "../../analyze/nodes.ts";
import { unique } from "../../collections.ts";
import { usualKeyPaths } from "../../formats/certificate.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import { BACKUP } from "../../model/observed.ts";
import { joinMember } from "../../operations/etcd/join-member.ts";
import { install } from "../../operations/host/install.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { isStep, type Step } from "../../operations/operation.ts";
import { listOf, type Problem } from "../../problem.ts";

export function editsOf(step: Step): readonly FileEdit[] {
  if (isStep(step, updateHost)) return step.edits;
  return isStep(step, install) || isStep(step, joinMember) ? step.copy.files : [];
}

function knownHosts({ observed }: ClusterState): Host[] {
  return [...Object.values(observed.hosts), ...(observed.snapshot?.hosts ?? [])];
}

/** Every certificate that the plan signs needs a CA that is valid and whose key is at hand. */
export function signingRefusals(cluster: ClusterState, steps: readonly Step[]): Problem[] {
  const { observed } = cluster;
  const needs = steps.flatMap((step) =>
    editsOf(step).flatMap(({ path, changes }) =>
      changes.flatMap((change) =>
        change.kind === "sign" && step.node ? [{ authority: change.authority, node: step.node, path }] : [],
      ),
    ),
  );
  return [...Map.groupBy(needs, ({ authority }) => authority)].flatMap(([id, uses]): Problem[] => {
    const node = unique(uses.map((use) => use.node)).join(", ");
    const paths = listOf(unique(uses.map(({ path }) => path)));
    const authority = knownHosts(cluster)
      .flatMap((host) => host.authorities)
      .find((one) => one.id === id);
    if (!authority) {
      return [
        {
          node,
          found: `${paths} must be signed again, but its CA is on no host.`,
          remedy: "Issue it with the CA that signed it.",
        },
      ];
    }
    if (!outlastsRun(cluster, authority)) {
      return [
        {
          node,
          found: `the CA ${authority.path} has expired.`,
          remedy: "kubemend extends only a root CA whose key it has. Extend it, for the same key, first.",
        },
      ];
    }
    if (observed.keyHolders[id]?.length) return [];
    const key = usualKeyPaths(authority.path)[authority.path.endsWith(".pem") ? 1 : 0];
    const remedy =
      "Put it back on a listed host (name another place with caKeyPaths), or give it as the secret kubemend:caKeys.";
    return [{ node, found: `${paths} must be signed, but the CA key ${key} is on no host that answers.`, remedy }];
  });
}

/** A CA key must not leave with the last node that has it. */
export function lastKeyRefusals(cluster: ClusterState): Problem[] {
  const { spec, observed } = cluster;
  const leavers = spec.nodes.filter(
    (node) => removesRole(cluster, node, "control-plane") || removesRole(cluster, node, "etcd") || node.absent,
  );
  const going = leavers.filter(({ name }) => name in observed.hosts).map(({ name }) => name);
  return Object.entries(observed.keyHolders).flatMap(([id, all]): Problem[] => {
    const holders = all.filter((holder) => holder !== BACKUP);
    const path = knownHosts(cluster)
      .flatMap((host) => host.authorities)
      .find((one) => one.id === id)?.path;
    const used = Object.values(observed.hosts).some((host) =>
      host.certificates.some(
        (leaf) =>
          leaf.authority === id &&
          isClustersOwn(host, leaf) &&
          Object.values(host.components).some(({ files }) => files.includes(leaf.path)),
      ),
    );
    if (!used || holders.length === 0 || holders.some((holder) => !going.includes(holder))) return [];
    const remedy = "Copy the key to a node that stays, or give it as the secret kubemend:caKeys.";
    return [{ node: holders.join(", "), found: `it is to leave, but holds the only key of the CA ${path}.`, remedy }];
  });
}
