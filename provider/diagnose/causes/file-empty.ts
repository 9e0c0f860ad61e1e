import { describeEmpty, emptyComponentFiles, emptyFilesOn } from "../../analyze/files/empty.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { Cause } from "../finding.ts";

/** Whether that stops the plan depends on whether a step replaces the file, which the preflight checks tell. */
export const fileEmpty: Cause = {
  reason: "FileEmpty",
  manual: { sees: "a file that the cluster needs is empty", does: "refuses, unless a step replaces it" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }) => {
      const empty = [...emptyComponentFiles(host), ...emptyFilesOn(host, cluster.distro)];
      const evidence = empty.map((source) => ({ node, source, saw: "it holds nothing but white space or zeros" }));
      return empty.length > 0 ? { node, message: `${node}: ${describeEmpty(empty)}`, evidence, wants: [] } : [];
    }),
};
