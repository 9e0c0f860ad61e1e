import type { KubeObject } from "../formats/objects/kinds.ts";

/** One kind, as an API server serves it. */
export interface ApiResource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  /** What else kubectl takes for it, in lower case. */
  readonly aliases: readonly string[];
}

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid?: string;
  readonly controller?: boolean;
}

/** An object of any kind, with the fields that decide whether and how it comes back. */
export interface AnyObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Omit<KubeObject["metadata"], "ownerReferences"> & {
    readonly finalizers?: readonly string[];
    readonly ownerReferences?: readonly OwnerReference[];
  };
  readonly type?: string;
  readonly secrets?: readonly { readonly name: string }[];
  readonly spec?: Readonly<Record<string, unknown>> & {
    readonly claimRef?: { readonly namespace: string; readonly name: string; readonly uid?: string };
    readonly clusterIP?: string;
    readonly nodeName?: string;
    readonly ports?: readonly { readonly nodePort?: number }[];
    readonly template?: { readonly metadata?: { readonly labels?: Readonly<Record<string, string>> } };
    readonly versions?: readonly { readonly name: string; readonly served: boolean; readonly storage: boolean }[];
    readonly volumeName?: string;
  };
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly { readonly type: string; readonly status: string }[];
  };
  readonly [field: string]: unknown;
}

/** An object of a backup, and what has its name in the cluster now. They may hold secrets, so they never go into a plan. */
export interface SavedObject {
  readonly resource: ApiResource;
  readonly saved: AnyObject;
  readonly live?: AnyObject;
}

export interface SavedObjects {
  readonly savedAt?: number;
  readonly isDated?: boolean;
  /** What the stack asks for. */
  readonly asked: readonly SavedObject[];
  /** What those may need: their namespaces, their CustomResourceDefinitions, and their claims' volumes. */
  readonly needed: readonly SavedObject[];
  /** The places of those whose kind this version of Kubernetes does not have. */
  readonly unserved: readonly string[];
  /** The names in the stack that match nothing in the backup. */
  readonly unmatched: readonly string[];
  /** All that the cluster has now. Read only if a Service is asked for. */
  readonly liveServices: readonly AnyObject[];
}

export const groupOf = ({ apiVersion }: Pick<ApiResource, "apiVersion">): string =>
  /^(.*)\//.exec(apiVersion)?.[1] ?? "";

export const groupPath = (apiVersion: string): string => `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}`;

export function resourcePath(
  { apiVersion, plural }: Pick<ApiResource, "apiVersion" | "plural">,
  namespace?: string,
): string {
  return `${groupPath(apiVersion)}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

/** A custom resource may be called like one of Kubernetes' own, whose groups have no dot or end in k8s.io. */
export function builtInKind(object: Pick<AnyObject, "apiVersion" | "kind">): string {
  return /^[^.]*$|\.k8s\.io$/.test(groupOf(object)) ? object.kind : "";
}

/** As the preview prints it, and as the stack may name it. */
export function placeOfObject(object: AnyObject): string {
  const { namespace, name } = object.metadata;
  const kind = builtInKind(object) || `${object.kind}.${groupOf(object)}`;
  return [kind.toLowerCase(), namespace, name].filter(Boolean).join("/");
}
