import { isBlank, joiningNodes } from "../../analyze/nodes.ts";
import { about, partsOn, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const hostBlank: Cause = {
  reason: "HostBlank",
  manual: { sees: "the cluster knows a host that has nothing set up", does: "[rejoins it](wiped-master.md)" },
  detect: (cluster) =>
    joiningNodes(cluster)
      .filter((node) => isBlank(cluster, node))
      .map(({ name }) => ({
        ...about(name, "is blank, and has to rejoin.", "are blank, and have to rejoin."),
        evidence: [{ node: name, source: "its files", saw: "the cluster knows it, but it has no component set up" }],
        breaks: partsOn(name, ["host"]),
        wants: toJoin(name),
      })),
};
