import { BYTES } from "../text.ts";
import type { ApiObject } from "./kinds.ts";

/** The keys that lead to a text in an object. The positions in lists are left out. */
export type Field = readonly string[];
export type Covers = (field: Field) => boolean;
export type Edit = (text: string, field: Field) => string;

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
// kubeasz names Nodes by their addresses, and such a name stays when the node moves.
const NAMES =
  /^(name|namespace|labels|hostnames|tolerations|allowedTopologies|iqn|subPath|subdir)$|(affinity|selector|ref|(claim|class|secret)Name|node_?(name|id)?|\/hostname)$/i;

function isName(text: string, field: Field): boolean {
  // The keys of a ConfigMap or a Secret are the user's, and say nothing.
  if (field[0] === "data" || field[0] === "stringData") return false;
  const isFolder = /(path|dir|share)$/i.test(field.at(-1) ?? "") && /^\/(?!\/)/.test(text);
  return isFolder || field.some((key) => NAMES.test(key));
}

/** Copies JSON data, with `visit` applied to every value in it, the innermost first. */
export function mapValues(value: unknown, visit: (value: unknown, field: Field) => unknown, at: Field = []): unknown {
  if (Array.isArray(value))
    return visit(
      value.map((item) => mapValues(item, visit, at)),
      at,
    );
  if (typeof value !== "object" || value === null) return visit(value, at);
  const entries = Object.entries(value).map(([key, item]) => [key, mapValues(item, visit, [...at, key])]);
  return visit(Object.fromEntries(entries), at);
}

function editSecretValue(encoded: string, field: Field, edit: Edit): string {
  const text = Buffer.from(encoded, "base64").toString(BYTES);
  const edited = text.includes("\0") ? text : edit(text, field);
  return edited === text ? encoded : Buffer.from(edited, BYTES).toString("base64");
}

/** Edits the covered texts of an object, but for those that are names. A Secret's values are seen decoded. */
export function editFields(object: ApiObject, covers: Covers, edit: Edit): ApiObject {
  return mapValues(object, (value, field) => {
    if (typeof value !== "string" || !covers(field) || isName(value, field)) return value;
    return object.kind === "Secret" && field[0] === "data" ? editSecretValue(value, field, edit) : edit(value, field);
  }) as ApiObject;
}

export function textsOf(object: ApiObject, covers: Covers): { field: Field; text: string }[] {
  const texts: { field: Field; text: string }[] = [];
  editFields(object, covers, (text, field) => {
    texts.push({ field, text });
    return text;
  });
  return texts;
}

/** Changes an object, and likewise the copy by which the next `kubectl apply` tells what to take away. */
export function withLastApplied(object: ApiObject, change: (object: ApiObject) => ApiObject): ApiObject {
  const changed = change(object);
  const { annotations = {} } = changed.metadata;
  try {
    const applied = `${JSON.stringify(change(JSON.parse(annotations[LAST_APPLIED] ?? "") as ApiObject))}\n`;
    return { ...changed, metadata: { ...changed.metadata, annotations: { ...annotations, [LAST_APPLIED]: applied } } };
  } catch {
    // There is no copy, or none that kubectl could read.
    return changed;
  }
}
