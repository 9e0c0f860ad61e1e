import type { ApiObject, Kind } from "./kinds.ts";

export const ADDON_NAMES = ["kube-proxy", "coredns"] as const;

export type AddonName = (typeof ADDON_NAMES)[number];

export interface KubeadmAddon {
  readonly title: string;
  readonly workload: "DaemonSet" | "Deployment";
  /** The value of its pods' label `k8s-app`. */
  readonly app: string;
  /** The key of the ClusterConfiguration under which it can be disabled. */
  readonly setting: string;
  /** All its objects but its Service, which installers rename. A workload comes after what it needs. */
  readonly objects: readonly { readonly kind: Kind; readonly metadata: { name: string; namespace?: string } }[];
}

export const SYSTEM = "kube-system";

const inSystem = (name: string, ...kinds: Kind[]): KubeadmAddon["objects"] =>
  kinds.map((kind) => ({ kind, metadata: { name, namespace: SYSTEM } }));

export const KUBEADM_ADDONS: Readonly<Record<AddonName, KubeadmAddon>> = {
  "kube-proxy": {
    title: "kube-proxy",
    workload: "DaemonSet",
    app: "kube-proxy",
    setting: "proxy",
    objects: [
      { kind: "ClusterRoleBinding", metadata: { name: "kubeadm:node-proxier" } },
      ...inSystem("kube-proxy", "ServiceAccount", "Role", "RoleBinding", "ConfigMap", "DaemonSet"),
    ],
  },
  coredns: {
    title: "CoreDNS",
    workload: "Deployment",
    app: "kube-dns",
    setting: "dns",
    objects: [
      { kind: "ClusterRole", metadata: { name: "system:coredns" } },
      { kind: "ClusterRoleBinding", metadata: { name: "system:coredns" } },
      ...inSystem("coredns", "ServiceAccount", "ConfigMap", "Deployment"),
    ],
  },
};

/** An object without what the API server has added to it. */
export function asManifest(object: ApiObject): ApiObject {
  const { name, namespace, labels, annotations } = object.metadata;
  // Before 1.24 a ServiceAccount lists its tokens, which are deleted with it.
  const bare = { ...object, metadata: { name, namespace, labels, annotations }, status: undefined, secrets: undefined };
  return bare;
}
