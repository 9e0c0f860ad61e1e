import type { StoredConfiguration } from "../stored-object.ts";
import type { Covers } from "./fields.ts";
import type { ApiObject } from "./kinds.ts";

/** A part of the cluster's network, known by the names of its ConfigMaps and workloads. */
export interface Addon {
  readonly names: RegExp;
  /** Its pod on each node reads that node's address when it starts. */
  readonly agent?: boolean;
}

export const ADDON_NAMESPACES = ["kube-system", "kube-flannel", "calico-system", "tigera-operator", "cilium"];

const ADDONS: readonly Addon[] = [
  { names: /calico|canal|tigera|^kubernetes-services-endpoint$/, agent: true },
  { names: /flannel/, agent: true },
  { names: /cilium/, agent: true },
  { names: /node-?local-?dns/ },
  { names: /coredns|kube-dns/ },
  { names: /kube-proxy/ },
];

// The agents' other annotations hold addresses of the pod network.
const NODE_ADDRESS = /^(flannel\.alpha\.coreos\.com\/(node-)?public-ip|projectcalico\.org\/IPv[46]Address$)/;
// To other drivers a handle is an opaque id.
const SERVER_IN_HANDLE = ["nfs.csi.k8s.io", "smb.csi.k8s.io"];

export function addonOf({ metadata: { namespace = "", name } }: ApiObject): Addon | undefined {
  return ADDON_NAMESPACES.includes(namespace) ? ADDONS.find(({ names }) => names.test(name)) : undefined;
}

export function isStoredBy(
  { storedConfiguration }: { storedConfiguration: readonly StoredConfiguration[] },
  { kind, metadata }: ApiObject,
): boolean {
  return (
    kind === "ConfigMap" &&
    storedConfiguration.some(({ namespace, name }) => namespace === metadata.namespace && name === metadata.name)
  );
}

/** Whether Kubernetes is about to drop or empty a volume. Making it again would meddle with that. */
function isGivenUp({ metadata, spec, status }: ApiObject): boolean {
  const released = ["Released", "Failed"].includes(status?.phase ?? "");
  return Boolean(metadata.deletionTimestamp) || (released && spec?.persistentVolumeReclaimPolicy !== "Retain");
}

/** The fields of an object that follow a move without being asked to. */
export function knownFields(object: ApiObject): Covers {
  const addon = addonOf(object) !== undefined;
  switch (object.kind) {
    case "Node":
      return ([, part, key = ""]) => part === "annotations" && NODE_ADDRESS.test(key);
    case "ConfigMap":
      return ([top]) => addon && top === "data";
    case "DaemonSet":
    case "Deployment":
      // An image under a new name has to be pulled, which is not risked with the pod network down.
      return (field) => addon && field[0] === "spec" && field.at(-1) !== "image";
    case "HelmChartConfig":
      return (field) => addon && field.at(-1) === "valuesContent";
    case "Installation":
      return ([top, part]) => top === "spec" && part === "calicoNetwork";
    case "Service":
      return ([top, part]) => top === "spec" && part === "externalIPs";
    case "Endpoints":
      return (field) => field[0] === "subsets" && field.at(-1) === "ip";
    case "EndpointSlice":
      return ([top, part]) => top === "endpoints" && part === "addresses";
    case "StorageClass":
      return ([top]) => top === "parameters" || top === "mountOptions";
    case "PersistentVolume": {
      const handle = SERVER_IN_HANDLE.includes(object.spec?.csi?.driver ?? "");
      return (field) => !isGivenUp(object) && field[0] === "spec" && (handle || field.at(-1) !== "volumeHandle");
    }
    default:
      return () => false;
  }
}
