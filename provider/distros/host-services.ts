import type { Service } from "../survey/facts.ts";

/** A program beside Kubernetes whose settings name the nodes. It may run as a unit or as a static pod. */
export interface HostService extends Service {
  readonly folder: string;
  readonly kind: "balancer" | "vip";
}

export const HOST_SERVICES: readonly HostService[] = [
  {
    name: "haproxy",
    unit: "haproxy",
    kind: "balancer",
    folder: "/etc/haproxy",
    reloads: true,
    check: ["haproxy", "-c", "-q", "-f", "/etc/haproxy/haproxy.cfg"],
  },
  { name: "keepalived", unit: "keepalived", kind: "vip", folder: "/etc/keepalived", reloads: true },
];

export const USER_KUBECONFIGS = ["/root/.kube/config", "/home/*/.kube/config"];

export function hostServiceOf(path: string): HostService | undefined {
  return HOST_SERVICES.find(({ folder }) => path.startsWith(`${folder}/`));
}
