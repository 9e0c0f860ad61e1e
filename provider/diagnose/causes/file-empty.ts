import { describeEmpty, emptyComponentFiles, emptyFilesOn } from "../../analyze/files/empty.ts";
import { isLost } from "../../analyze/host/needed-files.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { Cause } from "../finding.ts";

/** Whether that stops the plan depends on whether a step replaces the file, which the preflight checks tell. */
export const fileEmpty: Cause = {
  reason: "FileEmpty",
  manual: {
    sees: "a balancer's settings, or a file that RKE2 or OKD keeps, are empty",
    does: "refuses, unless a step replaces it",
  },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }) => {
      const empty = [...emptyComponentFiles(host), ...emptyFilesOn(host, cluster.distro)].filter(
        (path) => !isLost(host, path),
      );
      const evidence = empty.map((source) => ({ node, source, saw: "it holds nothing but white space or zeros" }));
      return empty.length > 0 ? { node, message: `${node}: ${describeEmpty(empty)}`, evidence, wants: [] } : [];
    }),
};
