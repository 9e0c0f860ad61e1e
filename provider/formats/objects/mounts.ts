import { addressesIn } from "../address.ts";
import { moveMarkOf } from "../stored-object.ts";
import { textsOf } from "./fields.ts";
import { type ApiObject, placeOf } from "./kinds.ts";

/** A pod that mounts a volume from where it no longer is. */
export interface StaleMount {
  readonly pod: ApiObject;
  /** A PersistentVolume's place, or the old address that the pod itself names. */
  readonly through: string;
  /** Whether deleting the pod brings another that mounts the right address. */
  readonly restartable: boolean;
}

function claims({ metadata, spec }: ApiObject, volume: ApiObject): boolean {
  const { namespace, name = "" } = volume.spec?.claimRef ?? {};
  const mounted = spec?.volumes?.map((one) => one.persistentVolumeClaim?.claimName) ?? [];
  return metadata.namespace === namespace && mounted.includes(name);
}

function predates(pod: ApiObject, volume: ApiObject): boolean {
  return moveMarkOf(volume) > 0 && (pod.metadata.creationTimestamp ?? "") < (volume.metadata.creationTimestamp ?? "");
}

/** `due` are the volumes that have yet to be made again. */
export function staleMounts(
  objects: readonly ApiObject[],
  oldAddresses: readonly string[],
  due: readonly ApiObject[] = [],
): StaleMount[] {
  const volumes = objects.filter(
    (one) => one.kind === "PersistentVolume" && (due.includes(one) || moveMarkOf(one) > 0),
  );
  const pods = objects.filter(
    ({ kind, metadata, status }) =>
      kind === "Pod" && !metadata.deletionTimestamp && !["Succeeded", "Failed"].includes(status?.phase ?? ""),
  );
  return pods.flatMap((pod): StaleMount[] => {
    const own = textsOf(pod, ([top, part]) => top === "spec" && part === "volumes")
      .flatMap(({ text }) => addressesIn(text))
      .find((address) => oldAddresses.includes(address));
    if (own) return [{ pod, through: own, restartable: false }];
    const volume = volumes.find((one) => claims(pod, one) && (due.includes(one) || predates(pod, one)));
    const restartable = pod.metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
    return volume ? [{ pod, through: placeOf(volume), restartable }] : [];
  });
}

export function describeMount({ pod, through }: StaleMount): string {
  return `${placeOf(pod)} (${through})`;
}
