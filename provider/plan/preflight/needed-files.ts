import { describeEmpty, emptyComponentFiles, emptyFilesOn } from "../../analyze/files/empty.ts";
import { recoveryChanges, recoveryFlagsOn } from "../../analyze/files/recovery-flags.ts";
import { isLost } from "../../analyze/host/needed-files.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { isSwitchedOn } from "../../formats/flags.ts";
import { RUNS_FOLDER } from "../../formats/ledger.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { Step } from "../../operations/operation.ts";
import type { Problem } from "../../problem.ts";
import { editsOf } from "./keys.ts";

const PUT_BACK = `Put it back from a backup. If an earlier run changed it, ${RUNS_FOLDER} has a copy.`;

function emptyFileProblems(cluster: ClusterState, steps: readonly Step[], find: (host: Host) => string[]): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) => {
    const replaced = steps.flatMap((step) => (step.node === node.name ? editsOf(step) : []));
    const paths = find(host).filter((path) => !isLost(host, path) && !replaced.some((edit) => edit.path === path));
    return paths.length > 0 ? [{ node: node.name, found: describeEmpty(paths), remedy: PUT_BACK }] : [];
  });
}

/** A component that still runs on what it read earlier would not come back from a restart. */
export function emptyFileRefusals(cluster: ClusterState, steps: readonly Step[]): Problem[] {
  return emptyFileProblems(cluster, steps, emptyComponentFiles);
}

export function emptyFileWarnings(cluster: ClusterState, steps: readonly Step[]): Problem[] {
  return emptyFileProblems(cluster, steps, (host) => emptyFilesOn(host, cluster.distro));
}

export function recoveryFlagRefusals(cluster: ClusterState): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) =>
    recoveryFlagsOn(host)
      .filter(({ path, name }) =>
        isSwitchedOn(applyTextChanges(host.files[path]?.content ?? "", recoveryChanges(host, path)), name),
      )
      .map(({ path, name }) => ({
        node: node.name,
        found: `${path} gives etcd --${name} in a form that kubemend cannot take out.`,
        remedy: "Take it out by hand.",
      })),
  );
}
