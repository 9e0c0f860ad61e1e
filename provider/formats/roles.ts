export const ROLES = ["etcd", "control-plane", "worker"] as const;

/** What a node does. `worker` on a master lets it run workloads. */
export type Role = (typeof ROLES)[number];
