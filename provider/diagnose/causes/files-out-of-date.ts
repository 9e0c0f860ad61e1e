import { describeEdit } from "../../analyze/files/describe.ts";
import { changesFor, registryCopies } from "../../analyze/files/file-changes.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { reachable } from "../../model/cluster-state.ts";
import { about } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** What no other cause has asked for: a renewal, a move that a host was off for, or a flag that an installer has dropped. */
export const filesOutOfDate: Cause = {
  reason: "FilesOutOfDate",
  manual: { change: true, sees: "a renewal is due, or a host missed a move", does: "rewrites its files" },
  detect(cluster, earlier) {
    const covered = earlier
      .flatMap(({ wants }) => wants.filter(({ want }) => want === "rewriteFiles"))
      .map(({ node }) => node);
    if (covered.includes(undefined)) return [];
    return reachable(cluster).flatMap(({ node, host }): Detection[] => {
      const places = covered.includes(node.name) ? [] : managedFilesOn(host, cluster.distro, cluster.ledger.cluster);
      const evidence = places.flatMap(({ path }) => {
        const context = { cluster: cluster, node, host, path, nodeLists: true };
        const edits = [{ path, changes: changesFor(context) }].filter(({ changes }) => changes.length > 0);
        return [...edits, ...registryCopies(context)].map((edit) => ({
          node: node.name,
          source: path,
          saw: `it is due: ${describeEdit(host, edit)}`,
        }));
      });
      const says = about(node.name, "has files that differ from the stack.", "have files that differ from the stack.");
      return evidence.length > 0
        ? [{ ...says, kind: "change", evidence, wants: [{ want: "rewriteFiles", node: node.name }] }]
        : [];
    });
  },
};
