import type { KubeClient } from "../../clients/kubernetes.ts";
import { type ApiObject, apiVersionOf, type Collection, collectionPath } from "../../formats/objects/kinds.ts";
import { ADDON_NAMESPACES, addonOf, isStoredBy } from "../../formats/objects/known.ts";
import { SCANNED_KINDS } from "../../formats/objects/scanned.ts";
import type { Layout } from "../../model/layout.ts";

/** On a Secret that holds an object while that is deleted and made again. */
export const RECREATING_LABEL = "kubemend.io/recreating";

const HAND_MADE_SLICES =
  "endpointslice.kubernetes.io/managed-by notin (endpointslice-controller.k8s.io,endpointslicemirroring-controller.k8s.io)";

export async function listObjects(
  api: KubeClient,
  collection: Collection,
  query?: Record<string, string>,
): Promise<ApiObject[]> {
  const items = await api.list<ApiObject>(collectionPath(collection), query);
  return items.map((item) => ({ ...item, apiVersion: apiVersionOf(collection), kind: collection.kind }));
}

/** For a kind that was a beta before 1.21. */
async function listInAnyVersion(
  api: KubeClient,
  collection: Collection,
  query?: Record<string, string>,
): Promise<ApiObject[]> {
  const versions = [apiVersionOf(collection), `${apiVersionOf(collection)}beta1`];
  const lists = await Promise.all(versions.map((apiVersion) => listObjects(api, { ...collection, apiVersion }, query)));
  return lists.find((list) => list.length > 0) ?? [];
}

export function listStashes(api: KubeClient): Promise<ApiObject[]> {
  return listObjects(api, { kind: "Secret", namespace: "kube-system" }, { labelSelector: RECREATING_LABEL });
}

async function readAddons(api: KubeClient, distro: Layout): Promise<ApiObject[]> {
  const namespaces = await api.list<ApiObject>("/api/v1/namespaces");
  const collections = ADDON_NAMESPACES.filter((name) =>
    namespaces.some(({ metadata }) => metadata.name === name),
  ).flatMap((namespace) =>
    (["ConfigMap", "DaemonSet", "Deployment", "HelmChartConfig"] as const).map((kind) => ({ kind, namespace })),
  );
  const lists = await Promise.all(collections.map((collection) => listObjects(api, collection)));
  return lists.flat().filter((object) => addonOf(object) && !isStoredBy(distro, object));
}

/** The Services, and the endpoints that nothing in Kubernetes keeps up to date. */
async function readServices(api: KubeClient): Promise<ApiObject[]> {
  const [services, endpoints, slices] = await Promise.all([
    listObjects(api, { kind: "Service" }),
    listObjects(api, { kind: "Endpoints" }),
    listInAnyVersion(api, { kind: "EndpointSlice" }, { labelSelector: HAND_MADE_SLICES }),
  ]);
  const nameOf = ({ metadata }: ApiObject): string => `${metadata.namespace}/${metadata.name}`;
  const selecting = new Set(services.filter(({ spec }) => spec?.selector).map(nameOf));
  const handMade = [...endpoints.filter((one) => !selecting.has(nameOf(one))), ...slices];
  return [...services, ...handMade.filter((one) => nameOf(one) !== "default/kubernetes")];
}

/** The objects that follow a move without being asked to, but for the installer's own. */
export async function readKnown(api: KubeClient, distro: Layout): Promise<ApiObject[]> {
  const kinds = ["Node", "Installation", "StorageClass", "PersistentVolume"] as const;
  const lists = [readAddons(api, distro), readServices(api), ...kinds.map((kind) => listObjects(api, { kind }))];
  return (await Promise.all(lists)).flat();
}

/** Helm keeps its releases compressed, and the stashes are our own. */
const SEARCHED_SECRETS = { fieldSelector: "type!=helm.sh/release.v1", labelSelector: `!${RECREATING_LABEL}` };

export async function readSearched(api: KubeClient): Promise<ApiObject[]> {
  const lists = SCANNED_KINDS.map((kind) =>
    kind === "CronJob"
      ? listInAnyVersion(api, { kind })
      : listObjects(api, { kind }, kind === "Secret" ? SEARCHED_SECRETS : {}),
  );
  return (await Promise.all(lists)).flat();
}
