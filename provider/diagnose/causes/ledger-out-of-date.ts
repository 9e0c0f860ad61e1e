import { closingLedger, sameLedger } from "../../analyze/next-ledger.ts";
import type { Cause } from "../finding.ts";

export const ledgerOutOfDate: Cause = {
  reason: "LedgerOutOfDate",
  manual: {
    change: true,
    sees: "the ledger does not have the nodes as they are declared",
    does: "saves it on every host",
  },
  detect(cluster) {
    if (sameLedger(closingLedger(cluster), cluster.recorded)) return [];
    const saw = cluster.recorded.serial > 0 ? `serial ${cluster.recorded.serial} is the newest` : "no host has one";
    return [
      {
        kind: "change",
        message: "The ledger does not have the nodes as they are declared.",
        evidence: [{ source: "the ledger", saw }],
        wants: [{ want: "saveLedger" }],
      },
    ];
  },
};
