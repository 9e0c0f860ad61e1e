import { removesRole } from "../../analyze/nodes.ts";
import { ROLES } from "../../formats/roles.ts";
import { listOf } from "../../problem.ts";
import { about, inStack } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

export const nodeLeaves: Cause = {
  reason: "NodeLeaves",
  manual: {
    sees: "a node is `absent`, or has a role that the stack does not give it",
    does: "[removes it, or the role](membership.md)",
  },
  detect: (cluster) =>
    cluster.spec.nodes
      .toSorted((left, right) => Number(right.absent) - Number(left.absent))
      .flatMap((node): Detection[] => {
        const { name, absent } = node;
        const lost = ROLES.filter((role) => removesRole(cluster, node, role));
        const evidence = [inStack(name, absent ? "it is absent" : `it lacks the role ${listOf(lost)}`)];
        const leave: Intent = { want: "leave", node: name };
        // Its Node may be there still while the API is down, or its line in an inventory.
        if (lost.length === 0)
          return absent ? [{ node: name, kind: "change", message: `${name} has left.`, evidence, wants: [leave] }] : [];
        const says = absent
          ? about(name, "is to leave.", "are to leave.")
          : about(name, "is to give up a role.", "are to give up a role.");
        return [{ ...says, evidence, wants: [leave, { want: "rewriteFiles" }] }];
      }),
};
