// Decides which of a backup's objects come back, and in which order.
import { uniqueBy } from "../../collections.ts";
import type { ApiState } from "../../model/api.ts";
import {
  type AnyObject,
  builtInKind,
  groupOf,
  placeOfObject,
  resourcePath,
  type SavedObject,
  type SavedObjects,
} from "../../model/saved-objects.ts";
import {
  bodyOf,
  type Creation,
  isMadeToken,
  isToken,
  OWNERS_ANNOTATION,
  type Surroundings,
  withoutAnnotations,
} from "./bodies.ts";

/** What is done for one object. It may hold secrets, so a plan has only its `place` and `note`. */
export interface Comeback {
  readonly place: string;
  readonly note?: string;
  readonly collection: string;
  readonly name: string;
  /** To create, unless something has its name. */
  readonly body?: AnyObject;
  /** The merge patch for what has its name. It only fills in what is missing there. */
  readonly fillIn?: (live: AnyObject) => object | undefined;
  /** Lower ranks come first. */
  readonly rank: number;
}

export interface Choice {
  readonly comebacks: readonly Comeback[];
  readonly existing: readonly string[];
  readonly leftToControllers: readonly string[];
  /** What cannot come back, each with the reason. */
  readonly losses: readonly string[];
  /** What is still being deleted. */
  readonly terminating: readonly string[];
}

/** What holds data or guards pods comes before anything whose controller would make it anew, and empty. */
const FIRST = [
  ["CustomResourceDefinition", "Namespace"],
  ["PersistentVolume", "ServiceAccount", "StorageClass", "PriorityClass"],
  ["Secret", "ConfigMap", "PersistentVolumeClaim", "LimitRange", "NetworkPolicy", "Role", "ClusterRole"],
];
const LAST = [
  ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob", "Job", "Pod"],
  // A quota admits nothing until it has been counted, and a webhook until its backend runs.
  ["ResourceQuota", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService"],
];

/** Below this rank, a failure holds up all that follows. */
export const FOUNDATIONS = FIRST.length;

function rankOf(object: AnyObject): number {
  const rank = [...FIRST, [], ...LAST].findIndex((kinds) => kinds.includes(builtInKind(object)));
  return rank < 0 ? FOUNDATIONS : rank;
}

/** A controller would make these again, but not with what was in them. */
const HOLD_DATA = ["Secret", "ConfigMap", "PersistentVolumeClaim"];

function isControllersWork({ saved }: SavedObject, all: ReadonlyMap<string, SavedObject>): boolean {
  const { name, namespace, annotations, ownerReferences = [] } = saved.metadata;
  const kind = builtInKind(saved);
  const controller = ownerReferences.find((owner) => owner.controller);
  if (kind === "Endpoints") return Boolean(all.get(`service/${namespace}/${name}`)?.saved.spec?.selector);
  if (
    kind === "EndpointSlice" &&
    saved.metadata.labels?.["endpointslice.kubernetes.io/managed-by"]?.endsWith(".k8s.io")
  )
    return true;
  if (kind === "ConfigMap" && name === "kube-root-ca.crt") return true;
  if (kind === "Secret" && isToken(saved))
    return isMadeToken(name, annotations?.["kubernetes.io/service-account.name"]);
  // The claim of an ephemeral volume goes with its pod.
  return controller !== undefined && (!HOLD_DATA.includes(kind) || controller.kind === "Pod");
}

const isRetained = (volume: AnyObject): boolean => volume.spec?.persistentVolumeReclaimPolicy === "Retain";

function whyNot({ resource, saved }: SavedObject, all: ReadonlyMap<string, SavedObject>): string | undefined {
  const { phase = "", conditions = [] } = saved.status ?? {};
  const kind = builtInKind(saved);
  if (saved.metadata.deletionTimestamp) return "it was being deleted when the backup was taken";
  const hasEnded =
    (kind === "Pod" && ["Succeeded", "Failed"].includes(phase)) ||
    (kind === "Job" &&
      conditions.some(({ type, status }) => ["Complete", "Failed"].includes(type) && status === "True"));
  if (hasEnded) return "it had finished, and would run again";
  if (kind === "PersistentVolume" && !isRetained(saved) && saved.spec?.claimRef)
    return "its storage was deleted with its claim";
  const versions = all.get(`customresourcedefinition/${resource.plural}.${groupOf(resource)}`)?.live?.spec?.versions;
  const isServed = versions?.some(({ name, served }) => served && resource.apiVersion.endsWith(`/${name}`)) ?? true;
  return isServed ? undefined : `the cluster no longer serves ${resource.apiVersion}`;
}

function comebackOf({ resource, saved }: SavedObject, how: Partial<Comeback>): Comeback {
  const { namespace, name } = saved.metadata;
  return {
    place: placeOfObject(saved),
    collection: resourcePath(resource, namespace),
    name,
    rank: rankOf(saved),
    ...how,
  };
}

/** Kubernetes makes this account again by itself, but without what its owner had added. */
function fillInAccount(saved: AnyObject): (live: AnyObject) => object | undefined {
  return (live) => {
    const missing = (
      now: Readonly<Record<string, unknown>> = {},
      then: Readonly<Record<string, unknown>> = {},
      names = Object.keys(then),
    ): Record<string, unknown> =>
      Object.fromEntries(names.filter((name) => name in then && !(name in now)).map((name) => [name, then[name]]));
    const fields = missing(live, saved, ["imagePullSecrets", "automountServiceAccountToken"]);
    const labels = missing(live.metadata.labels, saved.metadata.labels);
    const annotations = missing(live.metadata.annotations, saved.metadata.annotations);
    const isDue =
      live.metadata.uid !== saved.metadata.uid && Object.keys({ ...fields, ...labels, ...annotations }).length > 0;
    return isDue ? { ...fields, metadata: { labels, annotations } } : undefined;
  };
}

/** How a claim gets its volume back, or why it does not. */
function volumeFor(
  claim: AnyObject,
  volume: SavedObject | undefined,
  around: Surroundings,
): { comeback?: Comeback; loss?: string } {
  if (!volume) return { loss: "is not in the backup" };
  const { saved, live } = volume;
  if (!live)
    return isRetained(saved)
      ? { comeback: comebackOf(volume, bodyOf(saved, around)) }
      : { loss: "was deleted, and its data with it" };
  const { claimRef } = live.spec ?? {};
  if (!claimRef) return {};
  if (claimRef.namespace !== claim.metadata.namespace || claimRef.name !== claim.metadata.name)
    return { loss: `belongs to the claim ${claimRef.namespace}/${claimRef.name} now` };
  if (!claimRef.uid) return {};
  if (!isRetained(live)) return { loss: "is released, and its policy is to delete its data" };
  const fillIn = (now: AnyObject): object | undefined =>
    now.spec?.claimRef?.uid === claimRef.uid ? { spec: { claimRef: { uid: null, resourceVersion: null } } } : undefined;
  return { comeback: comebackOf(volume, { fillIn, note: "it was retained, and is bound to its claim again" }) };
}

function emptied(claim: AnyObject): Creation {
  const body = withoutAnnotations(claim, /^volume\.kubernetes\.io\/selected-node$/);
  return {
    body: { ...body, spec: { ...claim.spec, volumeName: undefined } },
    note: "without its data; it asks for a new volume",
  };
}

export function chooseObjects(
  { asked, needed, unserved, liveServices }: SavedObjects,
  api?: Pick<ApiState, "nodes">,
): Choice {
  const around = { nodes: (api?.nodes ?? []).map(({ name }) => name), services: liveServices };
  const all = new Map([...needed, ...asked].map((one) => [placeOfObject(one.saved), one]));
  const comebacks: Comeback[] = [];
  const [existing, leftToControllers, terminating]: [string[], string[], string[]] = [[], [], []];
  const losses = unserved.map((place) => `${place}: this version of Kubernetes does not have that kind`);

  function create(one: SavedObject): void {
    let made = bodyOf(one.saved, around);
    const name = builtInKind(one.saved) === "PersistentVolumeClaim" && one.saved.spec?.volumeName;
    if (name) {
      const volume = all.get(`persistentvolume/${name}`);
      if (volume?.live?.metadata.deletionTimestamp) terminating.push(`persistentvolume/${name}`);
      const { comeback, loss } = volumeFor(one.saved, volume, around);
      if (comeback) comebacks.push(comeback);
      if (loss) losses.push(`the data of ${placeOfObject(one.saved)}: its volume ${name} ${loss}`);
      if (loss) made = emptied(made.body);
    }
    comebacks.push(comebackOf(one, made));
  }

  // A volume that is not asked for follows its claim.
  for (const one of [...needed.filter(({ saved }) => builtInKind(saved) !== "PersistentVolume"), ...asked]) {
    const { saved, live } = one;
    const place = placeOfObject(saved);
    const fillIn = /^serviceaccount\/.*\/default$/.test(place) ? fillInAccount(saved) : undefined;
    const reason = whyNot(one, all);
    if (isControllersWork(one, all)) (live ? existing : leftToControllers).push(place);
    else if (live?.metadata.deletionTimestamp) terminating.push(place);
    else if (live && fillIn?.(live))
      comebacks.push(comebackOf(one, { fillIn, note: "it exists, and gets the settings that it lacks" }));
    else if (live?.metadata.annotations?.[OWNERS_ANNOTATION])
      comebacks.push(comebackOf(one, { note: "it is back, and gets its owners" }));
    else if (live) existing.push(place);
    else if (reason) losses.push(`${place}: ${reason}`);
    else if (fillIn) comebacks.push(comebackOf(one, { ...bodyOf(saved, around), fillIn }));
    else create(one);
  }
  const ordered = uniqueBy(comebacks.toReversed(), ({ place }) => place).sort(
    (a, b) => a.rank - b.rank || (a.place < b.place ? -1 : 1),
  );
  return { comebacks: ordered, existing, leftToControllers, losses: losses.sort(), terminating: terminating.sort() };
}
