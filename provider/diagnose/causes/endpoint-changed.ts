import { openMoves } from "../../analyze/addresses/moves.ts";
import type { Cause } from "../finding.ts";

export const endpointChanged: Cause = {
  reason: "EndpointChanged",
  manual: {
    sees: "the kubeconfigs dial another endpoint than the stack's",
    does: "[changes it](changed-addresses.md)",
  },
  detect({ ledger }) {
    const { from, to } = openMoves(ledger).findLast(({ endpoint }) => endpoint)?.endpoint ?? {};
    if (!to) return [];
    return [
      {
        message: `The endpoint changes: ${from} => ${to}.`,
        evidence: [{ source: "the kubeconfigs", saw: `they dial ${from}` }],
        wants: [{ want: "followMove" }, { want: "rewriteFiles" }],
      },
    ];
  },
};
