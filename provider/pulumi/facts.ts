// The resources' outputs, from what was observed.
import { newestLedger } from "../analyze/ledger.ts";
import { masterFacts, memberFacts, type Seen } from "../analyze/parts.ts";
import { present } from "../collections.ts";
import type { NodeResource } from "../model/resources.ts";
import { isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";
import type { ControlPlaneHost, Status } from "./outputs.ts";

export type Facts = Readonly<Record<string, unknown>>;

const WORST_FIRST: readonly Status[] = ["unhealthy", "absent", "unknown", "healthy"];

/** Pulumi cannot store `undefined`. */
export function defined<T extends object>(values: T): T {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;
}

export function factsOf(kind: NodeResource, spec: Spec, seen: Seen, node: string): Facts {
  const host = seen.hosts[node];
  if (kind === "EtcdMember") return { ...memberFacts(seen, node) };
  if (kind === "ControlPlaneNode") return { ...masterFacts(seen, node) };
  if (kind === "WorkerNode") return { version: host?.kubeletVersion };
  const { address } = spec.nodes.find(({ name }) => name === node) ?? {};
  const moves = (newestLedger(spec, seen.hosts)?.moves ?? []).flatMap(({ map }) => Object.entries(map));
  return { previousAddress: moves.findLast(([, next]) => next === address)?.[0], status: host ? "healthy" : "unknown" };
}

export function controlPlaneOf(spec: Spec, seen: Seen): Record<string, ControlPlaneHost> {
  const hosts = spec.nodes.filter(isControlPlaneOrEtcd).map(({ name, roles }) => {
    const member = roles.includes("etcd") ? memberFacts(seen, name) : undefined;
    const master = roles.includes("control-plane") ? masterFacts(seen, name) : undefined;
    const host: ControlPlaneHost = {
      memberId: member?.memberId,
      peerUrl: member?.peerUrl,
      etcdVersion: member?.version,
      version: master?.version,
      certificatesExpire: present([member?.certificatesExpire, master?.certificatesExpire]).sort()[0],
      status: WORST_FIRST.find((one) => one === member?.status || one === master?.status) ?? "unknown",
    };
    return [name, defined(host)] as const;
  });
  return Object.fromEntries(hosts);
}
