import type { Covers } from "./fields.ts";
import type { ApiObject, Kind } from "./kinds.ts";
import { knownFields } from "./known.ts";

/** The last move for which an object was rewritten on request. Its known fields have a mark of their own. */
export const SCAN_ANNOTATION = "kubemend.io/swept";

export const SCANNED_KINDS: readonly Kind[] = [
  "ConfigMap",
  "Secret",
  "Deployment",
  "DaemonSet",
  "StatefulSet",
  "ReplicationController",
  "CronJob",
  "Job",
  "Pod",
];

/** Whether the API refuses to change what the object runs. Making it again would run it again. */
export function isFixed({ kind }: ApiObject): boolean {
  return kind === "Job" || kind === "Pod";
}

/** A pod or a job is of interest only while it runs, and only if nothing else holds its settings. */
export function standsAlone({ metadata, status }: ApiObject): boolean {
  const ended = status?.completionTime ?? ["Succeeded", "Failed"].includes(status?.phase ?? "");
  return !ended && !metadata.ownerReferences?.length && !metadata.annotations?.["kubernetes.io/config.mirror"];
}

/** The fields that are searched, and rewritten only on request. */
export function scannedFields(object: ApiObject): Covers {
  const known = knownFields(object);
  return (field) =>
    SCANNED_KINDS.includes(object.kind) && ["data", "stringData", "spec"].includes(field[0] ?? "") && !known(field);
}
