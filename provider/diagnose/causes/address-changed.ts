import { mapOf, movedFrom, openMoves } from "../../analyze/addresses/moves.ts";
import { describeMap } from "../../formats/address.ts";
import { hasAddress } from "../../model/host.ts";
import { inStack, partsOn } from "../detecting.ts";
import type { Cause, Intent } from "../finding.ts";

export const addressChanged: Cause = {
  reason: "AddressChanged",
  manual: {
    sees: "a node is declared at another address than the cluster has",
    does: "[moves it](changed-addresses.md)",
  },
  detect(cluster) {
    const from = movedFrom(cluster);
    const moves = cluster.spec.nodes.flatMap(({ name, address }) =>
      name in from ? { name, text: `${from[name]} => ${address}` } : [],
    );
    const wants: Intent[] = [{ want: "followMove" }, { want: "rewriteFiles" }];
    if (moves.length > 0) {
      const message = `Moved: ${moves.map(({ name, text }) => `${name} ${text}`).join(", ")}.`;
      // A host that still has its old address works on.
      const gone = moves.filter(({ name }) => !hasAddress(cluster.observed.hosts[name], from[name]));
      const breaks = gone.flatMap(({ name }) => partsOn(name, ["host"]));
      return [{ message, evidence: moves.map(({ name, text }) => inStack(name, text)), breaks, wants }];
    }
    // A storage server, a virtual address, or another machine that is no node.
    const others = describeMap(mapOf(openMoves(cluster.ledger)));
    return others
      ? [{ kind: "change", message: `Moved: ${others}.`, evidence: [inStack(undefined, others)], wants }]
      : [];
  },
};
