import { toJoin } from "../../../diagnose/detecting.ts";
import type { Cause } from "../../../diagnose/finding.ts";
import { allJoiners, installerOf } from "../plan/joiners.ts";
import { unresolvedOn } from "../plan/names.ts";

/** For a node whose playbook has run already, this is why it failed. */
export const nameNotResolved: Cause = {
  reason: "NameNotResolved",
  manual: {
    sees: "[OKD](../okd.md): a master's DNS does not resolve a joining node",
    does: "makes the name resolve, and finishes the join",
  },
  detect: (cluster) =>
    allJoiners(cluster).flatMap((node) => {
      const [master] = cluster.observed.hosts[node.name]?.components.kubelet ? unresolvedOn(cluster, node) : [];
      if (!master) return [];
      const answer = installerOf(cluster).answers[master.name]?.[node.name]?.join(", ") || "no address";
      return {
        node: node.name,
        message: `The DNS of ${master.name} does not resolve ${node.name}, so the API server cannot dial it, and the approval of its certificates fails.`,
        evidence: [{ node: master.name, source: "getent", saw: `${node.name} has ${answer}` }],
        wants: toJoin(node.name),
      };
    }),
};
