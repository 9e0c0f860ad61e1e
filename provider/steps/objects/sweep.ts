import type { Update } from "../../analyze/objects/rewrite.ts";
import { mapForFile, mapForObject, type SweepMaps } from "../../analyze/scan/maps.ts";
import { asLeftover, objectSpot } from "../../analyze/scan/stale-references.ts";
import { present, unique } from "../../collections.ts";
import { type AddressMap, mapAddresses } from "../../formats/address.ts";
import { namesOf } from "../../formats/certificate.ts";
import { certificatesHolding } from "../../formats/held-addresses.ts";
import { editFields, withLastApplied } from "../../formats/objects/fields.ts";
import { annotated, type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { isStoredBy } from "../../formats/objects/known.ts";
import { isFixed, SWEPT_ANNOTATION, sweptFields } from "../../formats/objects/swept.ts";
import { reissue } from "../../formats/signing.ts";
import { newlineOf } from "../../formats/text.ts";
import { readSearched } from "../../observe/scan/objects.ts";
import { signerOf } from "../../observe/scan/signers.ts";
import { changeHost } from "../../operations/files/write.ts";
import type { Run } from "../../operations/run.ts";
import { distroOfMasters, withApi } from "../../operations/support/cluster.ts";
import { Hopeless } from "../../operations/support/wait.ts";
import type { StepOf } from "../../plan/step.ts";
import { RepairError } from "../../problem.ts";
import { applyUpdates, resumeRecreations, settleRecreations } from "./apply.ts";

/** An edit that maps the addresses in these texts, and puts in their certificates signed again. */
export async function rewriterFor(
  { fleet }: Pick<Run, "fleet">,
  place: string,
  texts: readonly string[],
  map: AddressMap,
): Promise<(text: string) => string> {
  const signing = texts
    .flatMap((text) => certificatesHolding(text, map))
    .map(async ({ pem, certificate }) => {
      const signer = signerOf(fleet, certificate);
      if (typeof signer === "string")
        throw new Hopeless(`The certificate in ${place} cannot be signed again: ${signer}.`);
      const names = unique(namesOf(certificate).map((name) => mapAddresses(name, map)));
      // It may be a person's, so it gains no time.
      const next = await reissue(certificate.toString(), signer, { names, notAfter: Date.parse(certificate.validTo) });
      return { pem, next: next.replaceAll("\n", newlineOf(pem)) };
    });
  const signed = await Promise.all(signing);
  return (text) => signed.reduce((edited, { pem, next }) => edited.replaceAll(pem, next), mapAddresses(text, map));
}

export async function sweepFiles(run: Run, { node, files, maps }: StepOf<"sweep-files">): Promise<void> {
  const host = await run.fleet.read(node, { files: files.map(({ path }) => path) });
  const writes = files.map(async ({ path, aliases }) => {
    const file = host.files[path];
    if (!file) throw new RepairError(`${node}: ${path} is gone.`);
    const map = mapForFile(maps, host.progress, { aliases, hash: file.hash });
    return { path, content: (await rewriterFor(run, path, [file.content], map))(file.content) };
  });
  await changeHost(run, node, { writes: await Promise.all(writes), restart: [] });
}

async function updateOf(run: Run, before: ApiObject, maps: SweepMaps): Promise<Update | undefined> {
  const map = mapForObject(maps, before);
  const leftover = asLeftover(objectSpot(before), map);
  if (!leftover) return undefined;
  const { place, detail, texts } = leftover;
  if (isFixed(before)) throw new Hopeless(`${place} cannot be changed once it is made.`);
  const edit = await rewriterFor(
    run,
    place,
    texts.map(({ text }) => text),
    map,
  );
  const after = withLastApplied(before, (object) => editFields(object, sweptFields(before), edit));
  const mark = String(Math.max(1, ...maps.moves.map(({ id }) => id)));
  return { before, after: annotated(after, { [SWEPT_ANNOTATION]: mark }), text: `${place}: ${detail}` };
}

export async function sweepObjects(run: Run, { places, maps }: StepOf<"sweep-objects">): Promise<void> {
  await withApi(run, { for: "the API to take the rewritten objects", seconds: 180 }, async (api) => {
    await resumeRecreations(api);
    const named = (await readSearched(api)).filter(
      (one) => places.includes(placeOf(one)) && !isStoredBy(distroOfMasters(run), one),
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
}
