import type { ClusterState } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

const SPECIAL_NODE_KEYS = ["nodeGroup", "systemReserved", "kubeReserved"] as const;

/** A setting that only some installers can honour must not be ignored in silence. */
export function unusedSettings({ spec, distro }: ClusterState): Problem[] {
  const given: { node?: string; key: string }[] = [
    ...(spec.playbooks ? [{ key: "playbooks" }] : []),
    ...(spec.hasToken ? [{ key: "token" }] : []),
    ...(spec.backups && spec.backups.ships && distro.schedulesSnapshots ? [{ key: "backups.ship" }] : []),
    ...spec.nodes.flatMap((node) =>
      SPECIAL_NODE_KEYS.filter((key) => node[key]).map((key) => ({ node: node.name, key })),
    ),
  ];
  return given
    .filter(({ key }) => !distro.keys?.includes(key))
    .map(({ node, key }) => ({
      node,
      found: `${key} has no effect on a ${distro.name} cluster.`,
      remedy: "Take it out.",
    }));
}
