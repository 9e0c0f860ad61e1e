import { linesOf, withoutMark } from "../text.ts";
import { sectionOf } from "./ansible-lines.ts";

const isKubeKeys = (text: string, kind: string): boolean =>
  /^apiVersion:[ \t]*["']?kubekey\.kubesphere\.io\//m.test(text) &&
  new RegExp(`^kind:[ \\t]*["']?${kind}\\b`, "m").test(text);

/** The version of an installer that a file is from, if kubemend does not support that. */
export function unsupportedInventory(content: string): string | undefined {
  const text = withoutMark(content);
  if (isKubeKeys(text, "Inventory") || isKubeKeys(text, "Config")) return "KubeKey 4";
  const sections = linesOf(text).map(sectionOf);
  if (!sections.includes("kube-master")) return undefined;
  // Both had these groups, but only Kubespray one for the whole cluster.
  return sections.some((name) => /^k8s[-_]cluster\b/.test(name ?? "")) ? "Kubespray" : "kubeasz before version 3";
}

/** Whose inventory a file is. A damaged one is still known, so that its reader can say what is wrong. */
export function inventoryKind(content: string): "kubekey" | "kubeasz" | "okd" | undefined {
  const text = withoutMark(content);
  if (isKubeKeys(text, "Cluster")) return "kubekey";
  const sections = linesOf(text).map(sectionOf);
  if (sections.includes("OSEv3:children")) return "okd";
  return sections.includes("kube_master") && sections.includes("kube_node") ? "kubeasz" : undefined;
}
