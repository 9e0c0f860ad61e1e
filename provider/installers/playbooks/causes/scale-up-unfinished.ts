import { unique } from "../../../collections.ts";
import { toJoin } from "../../../diagnose/detecting.ts";
import type { Cause, Detection } from "../../../diagnose/finding.ts";
import { GROUPS } from "../inventory.ts";
import { allJoiners, isIn, joinedMembers, listedAs } from "../plan/joiners.ts";

export const scaleUpUnfinished: Cause = {
  reason: "ScaleUpUnfinished",
  manual: { sees: "OKD: a node is still in a `new_` group of the inventory", does: "finishes the scale-up" },
  detect(cluster) {
    const joiners = allJoiners(cluster);
    return unique([...joiners, ...joinedMembers(cluster)]).flatMap((node): Detection[] => {
      const group = GROUPS.find((one) => isIn(cluster, node, `new_${one}`));
      if (!group) return [];
      return [
        {
          node: node.name,
          // A member that has joined works, and only the inventory is behind.
          kind: joiners.includes(node) ? "fault" : "change",
          message: `${node.name} is in [new_${group}]: its scale-up has not finished.`,
          evidence: [{ node: node.name, source: "the inventory", saw: `[new_${group}] ${listedAs(cluster, node)}` }],
          wants: toJoin(node.name),
        },
      ];
    });
  },
};
