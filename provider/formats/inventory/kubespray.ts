import type { Role } from "../roles.ts";
import type { Variables } from "./ansible-groups.ts";

/** The second names are those before version 2.16, which its playbooks still take. */
export const KUBESPRAY_GROUPS: Readonly<Record<Role, readonly string[]>> = {
  etcd: ["etcd"],
  "control-plane": ["kube_control_plane", "kube-master"],
  worker: ["kube_node", "kube-node"],
};

export function kubesprayNodeName(host: string, { kube_override_hostname }: Variables): string {
  return kube_override_hostname && !kube_override_hostname.includes("{{") ? kube_override_hostname : host;
}
