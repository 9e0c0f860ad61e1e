import { followingOf, objectsSeen } from "../../analyze/objects/moves.ts";
import { filePlace, isNamed, parseEntry, spellPath } from "../../analyze/scan/entries.ts";
import { scanMapsOf, wholeMap } from "../../analyze/scan/maps.ts";
import { namedReferences, type StaleReference } from "../../analyze/scan/stale-references.ts";
import { present } from "../../collections.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { rewriteNamedObjects } from "../../operations/api/rewrite-named-objects.ts";
import { rewriteNamedFiles } from "../../operations/host/rewrite-named-files.ts";
import { type Step, step } from "../../operations/operation.ts";
import { dueIn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

function fileSteps(cluster: ClusterState, named: readonly StaleReference[]): Step[] {
  return reachable(cluster).flatMap(({ node: { name: node } }) => {
    const own = named.flatMap(({ file, detail }) => (file?.host.name === node ? [{ ...file, detail }] : []));
    if (own.length === 0) return [];
    // A file is written by the path that the stack names, so that its record shows the entry as applied.
    const isEntry = (path: string): boolean => isNamed({ aliases: [filePlace(node, path)] }, cluster.spec.rewrite);
    const files = own.map(({ path, aliases }) => ({ path: aliases.find(isEntry) ?? path, aliases }));
    const details = own.map(({ path, detail }) => `${spellPath(path)}: ${detail}`);
    return step(cluster, rewriteNamedFiles, { node, files, maps: scanMapsOf(cluster, node), details });
  });
}

/** With the API down, this is a rule, not a list. */
function objectStep(cluster: ClusterState, named: readonly StaleReference[]): Step[] {
  const [maps, seen] = [scanMapsOf(cluster), objectsSeen(cluster)];
  if (!seen && Object.keys(wholeMap(maps)).length > 0) {
    const places = present(cluster.spec.rewrite.map(parseEntry)).flatMap(({ file, place }) => (file ? [] : place));
    return places.length > 0 ? [step(cluster, rewriteNamedObjects, { places, maps })] : [];
  }
  const listed = named.flatMap(({ object, place, detail }) => (object ? { place, text: `${place}: ${detail}` } : []));
  // An immutable ConfigMap or Secret that a kill has left deleted is in no list.
  const resumes = seen?.recreating && !followingOf(cluster);
  if (listed.length === 0 && !resumes) return [];
  return [step(cluster, rewriteNamedObjects, { places: listed.map(({ place }) => place), maps, listed })];
}

export const rewriteRequested: Cause = {
  reason: "RewriteRequested",
  manual: {
    change: true,
    sees: "a place under `kubemend:rewrite` holds an old address",
    does: "[rewrites it](../addresses.md)",
  },
  detect(cluster) {
    const named = namedReferences(cluster);
    const stages = [fileSteps(cluster, named), objectStep(cluster, named)];
    if (stages.flat().length === 0) return [];
    return [
      {
        kind: "change",
        message: "Places under kubemend:rewrite hold an old address.",
        evidence: dueIn("the search for old addresses", stages.flat()),
        wants: [{ want: "steps", phase: "rewriteNamed", stages }],
      },
    ];
  },
};
