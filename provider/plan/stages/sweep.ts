import { mountWarnings } from "../../analyze/objects/mounts.ts";
import { followingOf, objectsSeen } from "../../analyze/objects/moves.ts";
import { filePlace, isNamed, parseEntry, spellPath } from "../../analyze/scan/entries.ts";
import { sweepMapsOf, wholeMap } from "../../analyze/scan/maps.ts";
import { entryRefusals, leftoverRefusals, leftoverWarnings } from "../../analyze/scan/problems.ts";
import { type Leftover, leftoversOf } from "../../analyze/scan/stale-references.ts";
import { present } from "../../collections.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { restartStep } from "../objects/known-steps.ts";
import { type Stage, type Step, step } from "../step.ts";

function namedLeftovers(situation: Situation): Leftover[] {
  const { rewrite } = situation.spec;
  return rewrite.length > 0 ? leftoversOf(situation).filter((one) => isNamed(one, rewrite)) : [];
}

function fileSteps(situation: Situation, named: readonly Leftover[]): Step[] {
  return reachable(situation).flatMap(({ node: { name } }) => {
    const own = named.flatMap(({ file, detail }) => (file?.host.name === name ? [{ ...file, detail }] : []));
    if (own.length === 0) return [];
    // A file is written by the path that the stack names, so that its record shows the entry as applied.
    const isEntry = (path: string): boolean => isNamed({ aliases: [filePlace(name, path)] }, situation.spec.rewrite);
    const files = own.map(({ path, aliases }) => ({ path: aliases.find(isEntry) ?? path, aliases }));
    return step(
      { kind: "sweep-files", node: name, files, maps: sweepMapsOf(situation, name) },
      `NodeAddress/${name}`,
      "rewrite the files named in the stack; their readers are not restarted",
      own.map(({ path, detail }) => `${spellPath(path)}: ${detail}`),
    );
  });
}

/** With the API down, this is a rule, not a list. */
function objectStep(situation: Situation, named: readonly Leftover[]): Step[] {
  const maps = sweepMapsOf(situation);
  const seen = objectsSeen(situation);
  const blind = !seen && Object.keys(wholeMap(maps)).length > 0;
  // An immutable ConfigMap or Secret that a kill has left deleted is in no list.
  const resumes = seen?.recreating && !followingOf(situation);
  const objects: { place: string; detail?: string }[] = blind
    ? present(situation.spec.rewrite.map(parseEntry)).filter(({ file }) => !file)
    : named.filter(({ object }) => object);
  if (objects.length === 0 && !resumes) return [];
  const action = { kind: "sweep-objects", places: objects.map(({ place }) => place), maps } as const;
  const text = `${blind ? "once the API answers, " : ""}rewrite the objects named in the stack`;
  return [
    step(
      action,
      "ClusterHealth",
      text,
      objects.map(({ place, detail }) => present([place, detail]).join(": ")),
    ),
  ];
}

export function sweepStages(situation: Situation): Stage[] {
  const named = namedLeftovers(situation);
  return [fileSteps(situation, named), objectStep(situation, named), restartStep(situation)];
}

export function sweepWarnings(situation: Situation): Problem[] {
  return [...mountWarnings(situation), ...leftoverWarnings(situation)];
}

export function sweepRefusals(situation: Situation): Problem[] {
  return [...entryRefusals(situation), ...leftoverRefusals(situation, namedLeftovers(situation))];
}
