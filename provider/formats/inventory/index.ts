import { linesOf, withoutMark } from "../text.ts";
import { sectionOf } from "./ansible-lines.ts";
import { isYamlInventory } from "./ansible.ts";

export type InventoryKind = "kubekey" | "kubekey 4" | "kubeasz" | "kubeasz 2" | "kubespray" | "okd";

const isKubeKeys = (text: string, kind: string): boolean =>
  /^apiVersion:[ \t]*["']?kubekey\.kubesphere\.io\//m.test(text) &&
  new RegExp(`^kind:[ \\t]*["']?${kind}\\b`, "m").test(text);

/** Whose inventory a file is. A damaged one is still known, so that its reader can say what is wrong. */
export function inventoryKind(content: string): InventoryKind | undefined {
  const text = withoutMark(content);
  if (isKubeKeys(text, "Cluster")) return "kubekey";
  if (isKubeKeys(text, "Inventory")) return "kubekey 4";
  const sections = linesOf(text).map(sectionOf);
  const hasGroup = (name: string): boolean => sections.includes(name) || sections.includes(`${name}:children`);
  if (sections.includes("OSEv3:children")) return "okd";
  if (hasGroup("kube_control_plane")) return "kubespray";
  if (sections.includes("kube_master") && sections.includes("kube_node")) return "kubeasz";
  // Both once had this group, but only kubeasz keeps its settings in the inventory.
  if (hasGroup("kube-master")) return /^(base_dir|CLUSTER_NETWORK)=/m.test(text) ? "kubeasz 2" : "kubespray";
  const hasMasters = /(^|[\s{,])["']?(kube_control_plane|kube-master)["']?:(?!\S)/.test(text);
  return hasMasters && isYamlInventory(text) ? "kubespray" : undefined;
}
