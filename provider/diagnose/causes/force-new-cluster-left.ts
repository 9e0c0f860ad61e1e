import { recoveryFlagsOn } from "../../analyze/files/recovery-flags.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { Cause, Detection } from "../finding.ts";

export const forceNewClusterLeft: Cause = {
  reason: "ForceNewClusterLeft",
  manual: { sees: "etcd still has `--force-new-cluster`", does: "takes it out before any member joins" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }) =>
      recoveryFlagsOn(host).map(({ path, name }): Detection => ({
        node,
        message: `${node}: ${path} has --${name}, with which etcd drops all other members at each start.`,
        evidence: [{ node, source: path, saw: `--${name}` }],
        wants: [{ want: "rewriteFiles", node }],
      })),
    ),
};
