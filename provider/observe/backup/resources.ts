// Which kinds an API server has, and their objects.
import { ApiError, KubeClient } from "../../clients/kubernetes.ts";
import { type AnyObject, type ApiResource, groupPath, resourcePath } from "../../model/saved-objects.ts";
import { retried } from "../retry.ts";

interface Discovered {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly shortNames?: readonly string[];
}

export async function discoverVersion(api: KubeClient, apiVersion: string): Promise<readonly Discovered[]> {
  const { resources = [] } = (await api.get<{ resources?: Discovered[] }>(groupPath(apiVersion))) ?? {};
  return resources.filter(({ name }) => !name.includes("/"));
}

/** An APIService among the objects names a backend that a temporary server does not have. */
function unlessAggregated(error: unknown): never[] {
  if (error instanceof ApiError && error.status === 503) return [];
  throw error;
}

/** The preferred versions come first, and the group `extensions`, which only repeats others, last. */
export async function discoverResources(api: KubeClient, exceptGroups: readonly string[]): Promise<ApiResource[]> {
  const { groups = [] } =
    (await api.get<{ groups: { name: string; versions: { groupVersion: string }[] }[] }>("/apis")) ?? {};
  const versions = groups
    .filter(({ name }) => !exceptGroups.includes(name))
    .sort((left, right) => Number(left.name === "extensions") - Number(right.name === "extensions"))
    .flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion));
  const lists = ["v1", ...versions].map(async (apiVersion) =>
    (await discoverVersion(api, apiVersion).catch(unlessAggregated)).map(({ name: plural, kind, shortNames = [] }) => ({
      apiVersion,
      kind,
      plural,
      aliases: shortNames,
    })),
  );
  return (await Promise.all(lists)).flat();
}

/** In the version that is stored, since any other would take the cluster's conversion webhook. */
export function definedBy({ spec = {} }: AnyObject): ApiResource[] {
  const { group, names } = spec as { group: string; names: { kind: string; plural: string; shortNames?: string[] } };
  const served = (spec.versions ?? []).filter((version) => version.served);
  const version = served.find(({ storage }) => storage) ?? served[0];
  const { kind, plural, shortNames: aliases = [] } = names;
  return version ? [{ apiVersion: `${group}/${version.name}`, kind, plural, aliases }] : [];
}

/** The items of a list do not say what they are. */
function typed({ apiVersion, kind }: ApiResource, items: readonly AnyObject[]): AnyObject[] {
  return items.map((item) => ({ ...item, apiVersion, kind }));
}

/** Unlike `list`, it takes no 404 for an empty list. A server that has just started gives one for a custom resource. */
export async function listAll(api: KubeClient, resource: ApiResource): Promise<AnyObject[]> {
  const body = await retried(() => api.call("GET", resourcePath(resource), { seconds: 120 }));
  return typed(resource, (JSON.parse(body) as { items: AnyObject[] | null }).items ?? []);
}
