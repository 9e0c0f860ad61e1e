import { linesOf, withoutMark } from "../text.ts";
import { sectionOf } from "./ansible-lines.ts";

/** Whose inventory a file is. A damaged one is still known, so that its reader can say what is wrong. */
export function inventoryKind(content: string): "kubekey" | "kubeasz" | "okd" | undefined {
  const text = withoutMark(content);
  if (/^apiVersion:[ \t]*["']?kubekey\.kubesphere\.io\//m.test(text) && /^kind:[ \t]*["']?Cluster\b/m.test(text)) {
    return "kubekey";
  }
  const sections = linesOf(text).map(sectionOf);
  if (sections.includes("OSEv3:children")) return "okd";
  return sections.includes("kube_master") && sections.includes("kube_node") ? "kubeasz" : undefined;
}
