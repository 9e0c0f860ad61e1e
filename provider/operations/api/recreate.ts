// An immutable object is deleted and made again. Meanwhile a Secret in the cluster holds the new one, so that any
// later run can finish the job, and a volume has the policy Retain, so that nothing can take it for released.
import type { Update } from "../../analyze/objects/rewrite.ts";
import { ApiError, type KubeClient } from "../../clients/kubernetes.ts";
import { annotated, type ApiObject, collectionPath, objectPath, placeOf } from "../../formats/objects/kinds.ts";
import { hashOf } from "../../formats/text.ts";
import { RECREATING_LABEL } from "../../observe/scan/objects.ts";
import { PermanentError } from "../../problem.ts";
import { type Run, warn } from "../run.ts";
import { backUpObjects } from "../support/object-backup.ts";
import { ensure } from "../support/wait.ts";

/** The reclaim policy that a volume gets back. */
const POLICY_ANNOTATION = "kubemend.io/reclaim-policy";
/** Changed on a claim only to make the binder look at it now, instead of at its next round. */
const NUDGE_ANNOTATION = "kubemend.io/rebind";
const CONFLICT = 409;

function retained(object: ApiObject): ApiObject {
  const policy = object.spec?.persistentVolumeReclaimPolicy;
  if (!policy || policy === "Retain") return object;
  const spec = { ...object.spec, persistentVolumeReclaimPolicy: "Retain" };
  return annotated({ ...object, spec }, { [POLICY_ANNOTATION]: policy });
}

function stashOf(wanted: ApiObject): ApiObject {
  const name = `kubemend-${hashOf(placeOf(wanted)).slice(0, 16)}`;
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "kube-system", name, labels: { [RECREATING_LABEL]: "" } },
    data: { object: Buffer.from(JSON.stringify(wanted)).toString("base64") },
  };
}

/** The object to make. Its uid is still that of the one that it replaces. */
function stashed({ data }: ApiObject): ApiObject {
  return JSON.parse(Buffer.from(data?.object ?? "", "base64").toString()) as ApiObject;
}

async function create(api: KubeClient, object: ApiObject, query = ""): Promise<void> {
  const assigned = {
    uid: undefined,
    resourceVersion: undefined,
    creationTimestamp: undefined,
    managedFields: undefined,
  };
  const body = { ...object, metadata: { ...object.metadata, ...assigned }, status: undefined };
  await api.call("POST", collectionPath({ ...object, namespace: object.metadata.namespace }) + query, { body });
}

/** What would not be taken back is not deleted. Before 1.13, and behind some webhooks, there is no dry run to ask. */
async function assertAcceptable(api: KubeClient, wanted: ApiObject): Promise<void> {
  await create(api, wanted, "?dryRun=All").catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.status >= 500 || error.status === 429) throw error;
    if (error.status === CONFLICT || /dry.?run/i.test(error.message)) return;
    throw new PermanentError(
      `${placeOf(wanted)} stays as it is, since the API would not take it back: ${error.message}`,
    );
  });
}

/** Carries on from wherever the deletion of a stashed object has got to. One that has not begun is left. */
export async function completeRecreation(api: KubeClient, stash: ApiObject): Promise<void> {
  const wanted = stashed(stash);
  const live = await api.get<ApiObject>(objectPath(wanted));
  if (live && !(live.metadata.deletionTimestamp && live.metadata.uid === wanted.metadata.uid)) return;
  if (live) {
    const { metadata, spec } = retained(live);
    const body = { metadata: { resourceVersion: metadata.resourceVersion, finalizers: null }, spec };
    await api.patch(objectPath(wanted), body);
  }
  await create(api, wanted);
}

export async function recreate(api: KubeClient, { before, after }: Update): Promise<void> {
  const wanted = retained(after);
  await assertAcceptable(api, wanted);
  const stash = stashOf(wanted);
  await create(api, stash).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.status === CONFLICT)) throw error;
    return api.call("PUT", objectPath(stash), { body: stash });
  });
  const safe = retained(before);
  const seen =
    safe === before ? before : (JSON.parse(await api.call("PUT", objectPath(before), { body: safe })) as ApiObject);
  await api.delete(objectPath(before), seen.metadata);
  await completeRecreation(api, stash);
}

/** Rejects until the volume and its claim are bound again. False if that claim no longer wants it. */
async function isBoundAgain(run: Run, api: KubeClient, volume: ApiObject): Promise<boolean> {
  const { uid, ...metadata } = volume.spec?.claimRef ?? { name: "", uid: undefined };
  if (!uid) return true;
  const path = objectPath({ kind: "PersistentVolumeClaim", metadata });
  const claim = await api.get<ApiObject>(path);
  if (claim?.metadata.uid !== uid || (claim.spec?.volumeName ?? volume.metadata.name) !== volume.metadata.name)
    return false;
  const nudge = (value: string | null): Promise<void> =>
    api.patch(path, { metadata: { annotations: { [NUDGE_ANNOTATION]: value } } });
  const nudged = NUDGE_ANNOTATION in (claim.metadata.annotations ?? {});
  if (claim.status?.phase !== "Bound") {
    if (!nudged) await backUpObjects(run, [claim]);
    await nudge(new Date().toISOString());
  } else if (nudged) await nudge(null);
  ensure(claim.status?.phase === "Bound", `${placeOf(claim)} is ${claim.status?.phase}`);
  ensure(volume.status?.phase === "Bound", `${placeOf(volume)} is ${volume.status?.phase}`);
  return true;
}

/** Gives a volume its policy back once its claim holds it again, and drops the stash. */
export async function settleRecreation(run: Run, api: KubeClient, stash: ApiObject): Promise<void> {
  const wanted = stashed(stash);
  const live = await api.get<ApiObject>(objectPath(wanted));
  ensure(live, `${placeOf(wanted)} is missing`);
  const bound = await isBoundAgain(run, api, live);
  const policy = live.metadata.annotations?.[POLICY_ANNOTATION];
  if (policy) {
    await api.patch(objectPath(live), {
      metadata: { resourceVersion: live.metadata.resourceVersion, annotations: { [POLICY_ANNOTATION]: null } },
      spec: { persistentVolumeReclaimPolicy: bound ? policy : "Retain" },
    });
    if (!bound) warn(run, `${placeOf(live)} has lost its claim meanwhile, so its policy is Retain, not ${policy}`);
  }
  await api.delete(objectPath(stash));
}
