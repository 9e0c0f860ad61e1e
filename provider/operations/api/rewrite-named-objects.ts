import type { Update } from "../../analyze/objects/rewrite.ts";
import { mapForObject, type ScanMaps, wholeMap } from "../../analyze/scan/maps.ts";
import { asStaleReference, scannedObject } from "../../analyze/scan/stale-references.ts";
import { present } from "../../collections.ts";
import { editFields, withLastApplied } from "../../formats/objects/fields.ts";
import { annotated, type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { isStoredBy } from "../../formats/objects/known.ts";
import { isFixed, SCAN_ANNOTATION, scannedFields } from "../../formats/objects/scanned.ts";
import { readSearched } from "../../observe/scan/objects.ts";
import { PermanentError } from "../../problem.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { type ListedObject, toChangeObjects, toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { rewriterFor } from "../support/rewriter.ts";
import { applyUpdates, resumeRecreations, settleRecreations } from "./apply.ts";

export interface RewriteNamedObjects {
  readonly places: readonly string[];
  readonly maps: ScanMaps;
  /** Missing while the API is down. */
  readonly listed?: readonly ListedObject[];
}

const PURPOSE = "rewrite the objects named in the stack";

async function updateOf(run: Run, before: ApiObject, maps: ScanMaps): Promise<Update | undefined> {
  const map = mapForObject(maps, before);
  const reference = asStaleReference(scannedObject(before), map);
  if (!reference) return undefined;
  const { place, detail, texts } = reference;
  if (isFixed(before)) throw new PermanentError(`${place} cannot be changed once it is made.`);
  const edit = await rewriterFor(
    run,
    place,
    texts.map(({ text }) => text),
    map,
  );
  const after = withLastApplied(before, (object) => editFields(object, scannedFields(before), edit));
  const mark = String(Math.max(1, ...maps.moves.map(({ id }) => id)));
  return { before, after: annotated(after, { [SCAN_ANNOTATION]: mark }), text: `${place}: ${detail}` };
}

export const rewriteNamedObjects: Operation<RewriteNamedObjects> = {
  name: "rewrite-named-objects",
  describe: ({ places, listed }) =>
    listed
      ? under(
          "ClusterHealth",
          PURPOSE,
          listed.map(({ text }) => text),
        )
      : under("ClusterHealth", `once the API answers, ${PURPOSE}`, places),
  permissions: ({ maps, listed }) => toChangeObjects(toRemove(PURPOSE, { namedObjects: wholeMap(maps) }), listed),
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { places, maps }) {
    await withApi(run, { for: "the API to take the rewritten objects", seconds: 180 }, async (api) => {
      await resumeRecreations(api);
      const named = (await readSearched(api)).filter(
        (one) => places.includes(placeOf(one)) && !isStoredBy(run.observed.distro, one),
      );
      const updates = present(await Promise.all(named.map((object) => updateOf(run, object, maps))));
      // The pods that a changed workload starts must find their settings changed.
      await applyUpdates(
        run,
        api,
        updates.filter(({ before }) => before.data),
      );
      await applyUpdates(
        run,
        api,
        updates.filter(({ before }) => !before.data),
      );
    });
    await settleRecreations(run);
  },
};
