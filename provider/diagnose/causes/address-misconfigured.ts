import { listOf } from "../../problem.ts";
import type { Cause, Detection } from "../finding.ts";

/** Only the node's own settings have the address, so no other host follows. */
export const addressMisconfigured: Cause = {
  reason: "AddressMisconfigured",
  manual: { sees: "a node's own settings have another address for it", does: "corrects them, on that node alone" },
  detect: ({ addresses }) =>
    Object.entries(addresses.corrections).flatMap(([node, own]) =>
      own
        .filter(({ places }) => places.length > 0)
        .map(({ old, places }): Detection => ({
          node,
          message: `${node} has ${old} for its own address in ${listOf(places)}.`,
          evidence: places.map((source) => ({ node, source, saw: old })),
          wants: [{ want: "rewriteFiles", node }],
        })),
    ),
};
