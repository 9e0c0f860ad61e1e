import { removesRole } from "../../analyze/nodes.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { nodeObject, type ClusterState } from "../../model/cluster-state.ts";
import { etcdServersOf, hasEtcdPod } from "../../model/host.ts";
import type { Problem } from "../../problem.ts";
import { type NodeSpec, withRole } from "../../spec/spec.ts";

export function unlistedNodes({ spec, observed }: ClusterState, masters: boolean): Problem[] {
  return (observed.api?.nodes ?? [])
    .filter(({ name, master }) => master === masters && !spec.nodes.some((node) => node.name === name))
    .map(({ name }) => ({
      node: name,
      found: `this ${masters ? "master" : "worker"} is in the cluster, but not in the stack.`,
      remedy: "List it; to remove it, list it with `state: absent`.",
    }));
}

export function roleRefusals(cluster: ClusterState): Problem[] {
  const { spec, observed } = cluster;
  const dialled = Object.values(observed.hosts).flatMap(etcdServersOf);
  const stacked =
    dialled.length > 0 &&
    dialled.every((url) => !isHostAddress(hostOf(url))) &&
    Object.values(observed.hosts).some(hasEtcdPod);
  const lacking = (["etcd", "control-plane"] as const).filter((role) => withRole(spec, role).length === 0);
  const perNode = (node: NodeSpec): Problem[] => {
    if (
      !node.absent &&
      node.address &&
      node.roles.length === 0 &&
      (nodeObject(cluster, node.name) ?? removesRole(cluster, node, "etcd"))
    ) {
      return [
        {
          node: node.name,
          found: "it is part of the cluster, but has no roles.",
          remedy: "Give its roles; to remove it, set `state: absent`.",
        },
      ];
    }
    return stacked && node.roles.includes("etcd") !== node.roles.includes("control-plane")
      ? [
          {
            node: node.name,
            found: "in this cluster each master runs its own etcd.",
            remedy: "Give it both etcd and control-plane, or neither.",
          },
        ]
      : [];
  };
  return [
    ...lacking.map((role) => ({ found: `No node has the role ${role}.`, remedy: "A cluster needs at least one." })),
    ...spec.nodes.flatMap(perNode),
  ];
}
