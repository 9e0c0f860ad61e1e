import type * as core from "kubernetes-types/core/v1.js";
import type * as discovery from "kubernetes-types/discovery/v1.js";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { collectionPath } from "../../formats/objects/kinds.ts";
import { atLeast } from "../../formats/version.ts";

/** A ready address behind a Service. */
export interface ReadyAddress {
  readonly namespace: string;
  readonly service: string;
  readonly address: string;
  readonly node?: string;
  readonly pod?: string;
  readonly uid?: string;
  /** Its first TCP port. */
  readonly port?: number;
}

const SERVICE_LABEL = "kubernetes.io/service-name";

function backendOf(
  address: string,
  node: string | undefined,
  { kind, name, uid }: core.ObjectReference = {},
  ports: readonly { port?: number; protocol?: string }[] | undefined,
): Omit<ReadyAddress, "namespace" | "service"> {
  const port = ports?.find(({ protocol = "TCP" }) => protocol === "TCP")?.port;
  return { address, node, uid, port, pod: kind === "Pod" ? name : undefined };
}

function inSlice({ metadata, endpoints, ports }: discovery.EndpointSlice): ReadyAddress[] {
  const owner = { namespace: metadata?.namespace ?? "", service: metadata?.labels?.[SERVICE_LABEL] ?? "" };
  return (endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false && !conditions?.terminating)
    .map(({ addresses: [address = ""], nodeName, targetRef }) => ({
      ...owner,
      ...backendOf(address, nodeName, targetRef, ports),
    }));
}

function inEndpoints({ metadata, subsets = [] }: core.Endpoints): ReadyAddress[] {
  const owner = { namespace: metadata?.namespace ?? "", service: metadata?.name ?? "" };
  return subsets.flatMap(({ addresses = [], ports }) =>
    addresses.map(({ ip, nodeName, targetRef }) => ({ ...owner, ...backendOf(ip, nodeName, targetRef, ports) })),
  );
}

/** Of one Service, of one namespace, or else of as many Services as one page has. */
export async function readReadyAddresses(
  api: KubeClient,
  version: string,
  namespace?: string,
  service?: string,
): Promise<ReadyAddress[]> {
  const hasSlices = atLeast(version, 1, 21);
  const path = collectionPath({ kind: hasSlices ? "EndpointSlice" : "Endpoints", namespace });
  const only: Record<string, string> = hasSlices
    ? { labelSelector: `${SERVICE_LABEL}=${service}` }
    : { fieldSelector: `metadata.name=${service}` };
  const items = namespace
    ? await api.list<object>(path, service ? only : {})
    : ((await api.get<{ items: object[] | null }>(`${path}?limit=100`))?.items ?? []);
  return items.flatMap((item) => (hasSlices ? inSlice(item as discovery.EndpointSlice) : inEndpoints(item)));
}
