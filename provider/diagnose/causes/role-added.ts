import { joiningNodes, openNodeChanges } from "../../analyze/nodes.ts";
import { inStack, toJoin } from "../detecting.ts";
import type { Cause } from "../finding.ts";

/** A node that has all it needs for a role, and is not yet in the lists of those that have it. */
export const roleAdded: Cause = {
  reason: "RoleAdded",
  manual: {
    change: true,
    sees: "a node is set up for a role, but not yet listed for it",
    does: "adds it to the lists",
  },
  detect(cluster) {
    const setUp = joiningNodes(cluster).map(({ name }) => name);
    return openNodeChanges(cluster)
      .joined.filter(({ name }) => !setUp.includes(name))
      .map(({ name, role }) => ({
        node: name,
        kind: "change",
        message: `${name} takes up the role ${role}.`,
        evidence: [inStack(name, `it has the role ${role}`)],
        wants: toJoin(name),
      }));
  },
};
