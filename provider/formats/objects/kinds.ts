/** By kind, its group and version, and its name in a path. */
const KINDS = {
  APIService: ["apiregistration.k8s.io/v1", "apiservices"],
  ClusterRole: ["rbac.authorization.k8s.io/v1", "clusterroles"],
  ClusterRoleBinding: ["rbac.authorization.k8s.io/v1", "clusterrolebindings"],
  ConfigMap: ["v1", "configmaps"],
  CronJob: ["batch/v1", "cronjobs"],
  DaemonSet: ["apps/v1", "daemonsets"],
  Deployment: ["apps/v1", "deployments"],
  Endpoints: ["v1", "endpoints"],
  EndpointSlice: ["discovery.k8s.io/v1", "endpointslices"],
  HelmChartConfig: ["helm.cattle.io/v1", "helmchartconfigs"],
  Installation: ["operator.tigera.io/v1", "installations"],
  Job: ["batch/v1", "jobs"],
  MutatingWebhookConfiguration: ["admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations"],
  Node: ["v1", "nodes"],
  PersistentVolume: ["v1", "persistentvolumes"],
  PersistentVolumeClaim: ["v1", "persistentvolumeclaims"],
  Pod: ["v1", "pods"],
  ReplicaSet: ["apps/v1", "replicasets"],
  ReplicationController: ["v1", "replicationcontrollers"],
  Role: ["rbac.authorization.k8s.io/v1", "roles"],
  RoleBinding: ["rbac.authorization.k8s.io/v1", "rolebindings"],
  Secret: ["v1", "secrets"],
  Service: ["v1", "services"],
  ServiceAccount: ["v1", "serviceaccounts"],
  StatefulSet: ["apps/v1", "statefulsets"],
  StorageClass: ["storage.k8s.io/v1", "storageclasses"],
  ValidatingWebhookConfiguration: ["admissionregistration.k8s.io/v1", "validatingwebhookconfigurations"],
} as const;

export type Kind = keyof typeof KINDS;

/** An object of any kind, with the fields that some kinds are asked for. */
export interface ApiObject extends KubeObject {
  apiVersion: string;
  kind: Kind;
  immutable?: boolean;
  data?: Record<string, string>;
  spec?: {
    claimRef?: { namespace: string; name: string; uid?: string };
    csi?: { driver: string };
    persistentVolumeReclaimPolicy?: string;
    selector?: { matchLabels?: Record<string, string> };
    template?: { metadata?: { annotations?: Record<string, string> } };
    updateStrategy?: { type?: string };
    volumeName?: string;
    volumes?: { persistentVolumeClaim?: { claimName: string } }[];
  };
  status?: { phase?: string; completionTime?: string };
}

export interface Collection {
  readonly kind: Kind;
  readonly namespace?: string;
  readonly apiVersion?: string;
}

export function apiVersionOf({ kind, apiVersion }: Collection): string {
  return apiVersion ?? KINDS[kind][0];
}

export function collectionPath(collection: Collection): string {
  const { kind, namespace } = collection;
  const version = apiVersionOf(collection);
  return `/${version === "v1" ? "api" : "apis"}/${version}${namespace ? `/namespaces/${namespace}` : ""}/${KINDS[kind][1]}`;
}

type Named = Omit<Collection, "namespace"> & { metadata: Pick<KubeObject["metadata"], "namespace" | "name"> };

export function objectPath(object: Named): string {
  const { namespace, name } = object.metadata;
  return `${collectionPath({ ...object, namespace })}/${encodeURIComponent(name)}`;
}

/** How an object is printed, and named under `kubemend:rewrite`. */
export function placeOf({ kind, metadata: { namespace, name } }: Named): string {
  return `${kind.toLowerCase()}/${namespace ? `${namespace}/` : ""}${name}`;
}

export function annotated(object: ApiObject, annotations: Record<string, string>): ApiObject {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

export interface KubeObject {
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    resourceVersion?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string; uid?: string; controller?: boolean }[];
  };
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}
