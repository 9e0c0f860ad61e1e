import type { Move } from "../../formats/ledger.ts";
import { matchesAny } from "../../formats/paths.ts";
import { listOf, type Problem } from "../../problem.ts";
import { CONFIG_FOLDER, DATA, SETTINGS } from "./paths.ts";

/** RKE2 makes its manifests and certificates from the host's address, so no file that was saved brings those back. */
export function rollbackRefusals(moves: readonly Move[], paths: readonly string[]): Problem[] {
  if (moves.some(({ map, endpoint }) => endpoint ?? Object.keys(map).length > 0)) {
    return [
      {
        found: "This repair changed addresses, and on RKE2 the old files alone would not change them back.",
        remedy: "Give the hosts their old addresses, declare those, and run `pulumi up`.",
      },
    ];
  }
  const own = paths.filter((path) => matchesAny(path, [CONFIG_FOLDER, DATA, ...SETTINGS]));
  const found = `This repair changed RKE2's own ${listOf(own)}, which as before may name a server that has left.`;
  return own.length > 0 ? [{ found, remedy: "Declare the nodes as you want them, and run `pulumi up`." }] : [];
}
