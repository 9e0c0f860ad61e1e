import type { Cause, Detection } from "../../../diagnose/finding.ts";
import { hostOf } from "../../../formats/address.ts";
import { updateHost } from "../../../operations/host/update-host.ts";
import { step } from "../../../operations/operation.ts";
import { fileFor } from "../config.ts";
import { registrationOf, rke2Nodes } from "../joins.ts";
import { successorOf } from "../registration.ts";
import { settingEdits } from "../setup.ts";

/** It takes no restart: a server with data does not use the setting, and a running agent knows every server. */
export const registrationServerLeaves: Cause = {
  reason: "RegistrationServerLeaves",
  manual: { change: true, sees: "RKE2: a node registers through a server that leaves", does: "points it at another" },
  detect: (cluster) =>
    rke2Nodes(cluster).flatMap((target): Detection[] => {
      const { name: node } = target.node;
      const current = registrationOf(cluster, target);
      const server = successorOf(cluster, target, current);
      if (server === undefined) return [];
      const edits = settingEdits(target.host, { server });
      const parts = [{ part: "host", edits, purpose: "point it away from the server that leaves" } as const];
      const stages = [[step(cluster, updateHost, { node, edits, restart: [], parts })]];
      return [
        {
          node,
          kind: "change",
          message: `${node} registers through a server that leaves.`,
          evidence: [{ node, source: fileFor(target.host, "server"), saw: `server: ${hostOf(current)}` }],
          wants: [{ want: "steps", phase: "afterJoins", stages, together: true }],
        },
      ];
    }),
};
