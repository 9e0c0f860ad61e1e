import type { Observed } from "../model/observed.ts";
import { listOf, type Problem } from "../problem.ts";
import { isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";

/** Another host may run an etcd or an API server that has nothing to do with this cluster. */
export function isConcerned({ nodes }: Spec, { hosts }: Pick<Observed, "hosts">, name: string): boolean {
  const isMaster = hosts[name]?.components["kube-apiserver"] !== undefined;
  return (
    name in hosts && nodes.some((node) => node.name === name && (isControlPlaneOrEtcd(node) || node.absent || isMaster))
  );
}

export const SETTLE = "Both cannot be true, so nothing is planned.";

/** The contradictions that need no plan to be seen. A cluster that is starting shows them for a moment. */
export function contradictions(spec: Spec, observed: Pick<Observed, "hosts" | "members" | "apiServers">): Problem[] {
  const members = Object.entries(observed.members).filter(([name]) => isConcerned(spec, observed, name));
  const misplaced = members.flatMap(([node, { serving, status }]) => {
    const { etcdData, dataFault, components } = observed.hosts[node] ?? {};
    if (!serving || !status || etcdData?.memberId === status.memberId) return [];
    const there = etcdData
      ? `holds the data of member ${etcdData.memberId}`
      : `shows none (${dataFault ?? "it is empty"})`;
    return {
      node,
      found: `its etcd serves as member ${status.memberId}, but ${components?.etcd?.dataDir}, where its settings put the data, ${there}. ${SETTLE}`,
      remedy: "Make its manifest or unit name the folder that the running etcd uses.",
    };
  });
  const allSeen = spec.nodes.every(({ name, roles }) => !roles.includes("etcd") || name in observed.hosts);
  if (
    observed.apiServers.length === 0 ||
    !allSeen ||
    members.some(([, { down, cannotBeAsked }]) => down === undefined || cannotBeAsked)
  )
    return misplaced;
  const seen = members.map(([name, { down }]) => `${name}: ${down}`).join("; ") || "none has an etcd";
  const found = `The API server on ${listOf(observed.apiServers)} is ready, which takes a quorum, but no etcd member serves (${seen}). ${SETTLE}`;
  return [{ found, remedy: "Try again. If the API servers use another etcd, list its hosts with the role etcd." }];
}
