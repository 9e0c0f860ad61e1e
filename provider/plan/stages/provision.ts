import { basename } from "node:path";
import { unique } from "../../collections.ts";
import { mebibytes } from "../../formats/size.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { listOf } from "../files/describe.ts";
import { shortfallsOf } from "../files/shipments.ts";
import { ownerOf } from "../owner.ts";
import type { Situation } from "../situation/situation.ts";
import { step, type Step } from "../step.ts";

/** Brings a host the programs, settings and images that its sibling has as loose files. */
export function provisionSteps(situation: Situation, node: NodeSpec): Step[] {
  return shortfallsOf(situation, node).flatMap(({ shipment, purpose }) => {
    const { from, programs, settings, units, images } = shipment;
    const bytes = programs.reduce((sum, file) => sum + file.bytes, 0);
    const details = [
      programs.length > 0 &&
        `${mebibytes(bytes)} of programs: ${unique(programs.map(({ path }) => basename(path))).join(", ")}`,
      settings.length > 0 && `settings, with the kernel's put into effect: ${settings.join(", ")}`,
      units.length > 0 && `start ${listOf(units)}`,
      images.length > 0 && `images: ${images.length}`,
    ].flatMap((detail) => detail || []);
    const action = { kind: "provision", node: node.name, shipment } as const;
    return details.length > 0
      ? [step(action, ownerOf(node, "host"), `copy from ${from} what it lacks for ${purpose}`, details)]
      : [];
  });
}
