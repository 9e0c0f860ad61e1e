import { OWNERS_ANNOTATION } from "../../analyze/backups/bodies.ts";
import { chooseObjects, type Comeback, FOUNDATIONS } from "../../analyze/backups/choice.ts";
import { ApiError, KubeClient } from "../../clients/kubernetes.ts";
import { forAll } from "../../collections.ts";
import { type AnyObject, type OwnerReference, resourcePath } from "../../model/saved-objects.ts";
import { valueIn } from "../../model/workloads.ts";
import { discoverVersion } from "../../observe/backup/resources.ts";
import { PermanentError, someOf } from "../../problem.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import { type Run, warn } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { ensure } from "../support/wait.ts";

export interface BringBack {
  readonly source: string;
  readonly objects: readonly Pick<Comeback, "place" | "note">[];
}

const pathOf = ({ collection, name }: Comeback): string => `${collection}/${encodeURIComponent(name)}`;

async function create(run: Run, api: KubeClient, comeback: Comeback): Promise<void> {
  const { place, collection, body, fillIn } = comeback;
  const live = await api.get<AnyObject>(pathOf(comeback));
  if (!live) {
    if (!body) throw new PermanentError(`${place} has been deleted since the plan was made.`);
    await api.call("POST", collection, { body, seconds: 40 });
    return run.say(`  made ${place}`);
  }
  const patch = fillIn?.(live) as Partial<AnyObject> | undefined;
  // With its version, the patch fails if somebody has written since.
  const { resourceVersion } = live.metadata;
  if (patch) await api.patch(pathOf(comeback), { ...patch, metadata: { ...patch.metadata, resourceVersion } });
}

/** The reference with the uid that the owner has now. Nothing, if there is no such owner. */
async function resolve(api: KubeClient, owner: OwnerReference, namespace?: string): Promise<OwnerReference[]> {
  const resource = (await discoverVersion(api, owner.apiVersion)).find(({ kind }) => kind === owner.kind);
  if (!resource) return [];
  const collection = resourcePath({ ...owner, plural: resource.name }, resource.namespaced ? namespace : undefined);
  const { metadata } = (await api.get<AnyObject>(`${collection}/${encodeURIComponent(owner.name)}`)) ?? {};
  return metadata && !metadata.deletionTimestamp ? [{ ...owner, uid: metadata.uid }] : [];
}

async function giveOwners(run: Run, api: KubeClient, comeback: Comeback): Promise<void> {
  const {
    annotations,
    namespace,
    resourceVersion,
    ownerReferences: own = [],
  } = (await api.get<AnyObject>(pathOf(comeback)))?.metadata ?? {};
  const noted = annotations?.[OWNERS_ANNOTATION];
  if (!noted) return;
  // A controller may have adopted it meanwhile, and there can be only one.
  const isDue = (owner: OwnerReference): boolean =>
    !own.some(
      ({ kind, name, controller }) => (kind === owner.kind && name === owner.name) || (controller && owner.controller),
    );
  const due = (JSON.parse(noted) as OwnerReference[]).filter(isDue);
  const found = (await Promise.all(due.map((owner) => resolve(api, owner, namespace)))).flat();
  const metadata = { resourceVersion, ownerReferences: [...own, ...found], annotations: { [OWNERS_ANNOTATION]: null } };
  await api.patch(pathOf(comeback), { metadata });
  if (found.length < due.length) warn(run, `${comeback.place} is back without an owner that no longer exists`);
}

/** What fails is tried again after the rest, since its webhook's backend may be among that. */
async function createAll(run: Run, api: KubeClient, open: Set<Comeback>): Promise<void> {
  const errors: string[] = [];
  for (const [rank, same] of Map.groupBy(open, (one) => one.rank)) {
    await forAll(same, (comeback) =>
      create(run, api, comeback).then(
        () => open.delete(comeback),
        (error: unknown) =>
          error instanceof ApiError
            ? errors.push(`${comeback.place}: ${error.message}`)
            : Promise.reject(error as Error),
      ),
    );
    if (errors.length > 0 && rank < FOUNDATIONS) break;
  }
  ensure(errors.length === 0, someOf(errors.sort()));
}

export const bringBack: Operation<BringBack> = {
  name: "bring-back",
  describe: ({ source, objects }) =>
    under(
      "ClusterHealth",
      `bring back from ${source}, overwriting nothing`,
      objects.map(({ place, note }) => (note ? `${place}: ${note}` : place)),
    ),
  permissions: ({ objects }) =>
    objects.map(({ place, note }) => toChange(`bring back ${place}`, { bringBack: place, isAsSaved: !note })),
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { objects }) {
    const saved = valueIn(run.observed.savedObjects);
    ensure(saved, "The backup was not read.");
    const places = new Set(objects.map(({ place }) => place));
    const comebacks = chooseObjects(saved, run.observed.api).comebacks.filter(({ place }) => places.has(place));
    const open = new Set(comebacks);
    const seconds = 180 + Math.ceil(comebacks.length / 10);
    await withApi(run, { for: "the API to take the objects", seconds }, (api) => createAll(run, api, open));
    const owned = comebacks.filter(({ body }) => !body || body.metadata.annotations?.[OWNERS_ANNOTATION]);
    await withApi(run, { for: "the objects to get their owners", seconds }, (api) =>
      forAll(owned, (one) => giveOwners(run, api, one)),
    );
  },
};
