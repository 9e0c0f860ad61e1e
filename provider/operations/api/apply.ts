import { isImmutable, type Update } from "../../analyze/objects/rewrite.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { forAll } from "../../collections.ts";
import { objectPath } from "../../formats/objects/kinds.ts";
import { listStashes } from "../../observe/scan/objects.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObjects } from "../support/object-backup.ts";
import { completeRecreation, recreate, settleRecreation } from "./recreate.ts";

/** Comes before any list is read, since an object that is being made again may be in none. */
export async function resumeRecreations(api: KubeClient): Promise<void> {
  await forAll(await listStashes(api), (stash) => completeRecreation(api, stash));
}

export async function applyUpdates(run: Run, api: KubeClient, updates: readonly Update[]): Promise<void> {
  await backUpObjects(
    run,
    updates.map(({ before }) => before),
  );
  await forAll(updates, async (update) => {
    const { before, after, text } = update;
    await (isImmutable(before) ? recreate(api, update) : api.call("PUT", objectPath(before), { body: after }));
    run.say(`  ${text}`);
  });
}

export function settleRecreations(run: Run): Promise<void> {
  return withApi(run, { for: "the claims to be bound again", seconds: 180 }, async (api) =>
    forAll(await listStashes(api), (stash) => settleRecreation(run, api, stash)),
  );
}
