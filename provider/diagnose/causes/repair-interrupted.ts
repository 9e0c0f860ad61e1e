import { openMoves } from "../../analyze/addresses/moves.ts";
import { STATE_FOLDER } from "../../formats/ledger.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { toRestartAll } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

function inLedger(cluster: ClusterState): Detection[] {
  const open = openMoves(cluster.recorded);
  const restores = cluster.recorded.restores.filter(({ finished }) => !finished);
  if (open.length + restores.length === 0) return [];
  const changes = open.flatMap(({ joined, left }): Intent[] => [
    ...joined.map(({ name }): Intent => ({ want: "join", node: name })),
    ...left.map(({ name }): Intent => ({ want: "leave", node: name })),
  ]);
  const seen = [...open.map(({ id }) => `move ${id}`), ...restores.map(({ source }) => `the restore of ${source}`)];
  return [
    {
      kind: "change",
      message: "An earlier repair has not finished.",
      evidence: seen.map((what) => ({ source: "the ledger", saw: `${what} is open` })),
      wants: [
        { want: "followMove" },
        { want: "rewriteFiles" },
        ...changes,
        ...(restores.length > 0 ? toRestartAll(cluster) : []),
      ],
    },
  ];
}

function onHost({ observed }: ClusterState, { node: { name: node }, host }: NodeWithHost): Detection[] {
  const { restart } = host.progress;
  const isUnfinished = host.hasInterruptedRun || observed.network?.hosts[node]?.holdsAddresses;
  const seen = [
    ...restart.map((service) => `${service} has yet to read its new files`),
    ...(isUnfinished ? ["redirects, parked files or held addresses are left"] : []),
  ];
  if (seen.length === 0) return [];
  return [
    {
      node,
      kind: "change",
      message: `An earlier repair has not finished on ${node}.`,
      evidence: seen.map((saw) => ({ node, source: STATE_FOLDER, saw })),
      wants: [
        ...restart.map((service): Intent => ({ want: "restart", node, service })),
        ...(isUnfinished ? [{ want: "followMove" } as const] : []),
      ],
    },
  ];
}

export const repairInterrupted: Cause = {
  reason: "RepairInterrupted",
  manual: {
    change: true,
    sees: "the ledger or a host has an unfinished repair",
    does: "[finishes it](interrupted-run.md)",
  },
  detect: (cluster) => [...inLedger(cluster), ...reachable(cluster).flatMap((target) => onHost(cluster, target))],
};
