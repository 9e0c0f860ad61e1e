import { isIPv6 } from "node:net";
import type * as core from "kubernetes-types/core/v1.js";
import { kubeletServerOf } from "../../analyze/host/certificates.ts";
import { kubeletSetting } from "../../analyze/runtime.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { present, unique, uniqueBy } from "../../collections.ts";
import { parseAddress, splitHostPort } from "../../formats/address.ts";
import { dnsQuery } from "../../formats/dns.ts";
import { collectionPath, type KubeObject, objectPath } from "../../formats/objects/kinds.ts";
import { SYSTEM } from "../../formats/objects/kubeadm-addons.ts";
import { readYaml } from "../../formats/text.ts";
import { hasAddress, type Host } from "../../model/host.ts";
import { type NodeCalls, type Reading, type Traffic, valueIn } from "../../model/workloads.ts";
import type { HostPool } from "../host-pool.ts";
import { attempted } from "../retry.ts";
import { type ReadyAddress, readReadyAddresses } from "./backends.ts";
import { callFrom, type WantedCall } from "./calls.ts";

// Nothing listens there, so a user's program notices no call.
const DISCARD_PORT = 9;
const NODES_CALLED = 2;
const PODS_CALLED = 2;

const POLICIES = [
  "networking.k8s.io/v1/networkpolicies",
  "crd.projectcalico.org/v1/networkpolicies",
  "crd.projectcalico.org/v1/globalnetworkpolicies",
  "cilium.io/v2/ciliumnetworkpolicies",
  "cilium.io/v2/ciliumclusterwidenetworkpolicies",
];

interface Targets extends Pick<Traffic, "systemServices"> {
  /** The address of the Service `kubernetes`, which every cluster has. */
  readonly service?: string;
  readonly pods: readonly ReadyAddress[];
}

async function readTargets(api: KubeClient, version: string, hosts: readonly Host[]): Promise<Targets> {
  const [own, services, system, others] = await Promise.all([
    api.get<core.Service>(objectPath({ kind: "Service", metadata: { namespace: "default", name: "kubernetes" } })),
    api.list<core.Service>(collectionPath({ kind: "Service", namespace: SYSTEM })),
    readReadyAddresses(api, version, SYSTEM),
    readReadyAddresses(api, version),
  ]);
  const counts = services.map(
    ({ metadata, spec }) =>
      [spec?.clusterIP ?? "", system.filter(({ service }) => service === metadata?.name).length] as const,
  );
  // A pod with its node's address is on the host's network.
  const pods = [...system, ...others].filter(({ pod, node, address }) =>
    hosts.some((host) => pod && host.name === node && !hasAddress(host, address)),
  );
  return {
    service: own?.spec?.clusterIP,
    systemServices: Object.fromEntries(counts),
    pods: uniqueBy(pods, ({ address }) => address),
  };
}

function endpointCall(host: Host): WantedCall[] {
  return present([splitHostPort(kubeletServerOf(host))]).map((place) => ({ to: "endpoint", ...place }));
}

function dnsCall(host: Host, service: string): WantedCall[] {
  const { flags = {} } = host.components.kubelet ?? {};
  const settings = readYaml<{ clusterDNS?: unknown }>(host.files[flags.config ?? ""]?.content ?? "");
  const [server = ""] = (flags["cluster-dns"] ?? [settings?.clusterDNS].join()).split(",");
  const name = `kubernetes.default.svc.${kubeletSetting(host, "cluster-domain", "clusterDomain") || "cluster.local"}`;
  return present([parseAddress(server)]).map((address) => ({
    to: "dns",
    host: address,
    port: 53,
    query: dnsQuery(name, isIPv6(service)),
  }));
}

/** Each node starts at another place in the list, so that together they call all that have pods. */
function podCalls(host: Host, turn: number, pods: readonly ReadyAddress[]): WantedCall[] {
  const callable = pods.filter(
    ({ node, address }) => node !== host.name && host.interfaces.some((own) => isIPv6(own.address) === isIPv6(address)),
  );
  const byNode = [...Map.groupBy(callable, ({ node }) => node).values()];
  const start = turn % Math.max(1, byNode.length);
  return [...byNode.slice(start), ...byNode.slice(0, start)]
    .slice(0, NODES_CALLED)
    .flatMap((same) => same.slice(0, PODS_CALLED))
    .map(({ namespace, pod, node = "", address, port }) => ({
      to: "pod",
      host: address,
      port: (namespace === SYSTEM && port) || DISCARD_PORT,
      pod: { name: `${namespace}/${pod}`, node },
    }));
}

async function readPoliced(api: KubeClient): Promise<string[]> {
  const lists = await Promise.all(POLICIES.map((path) => api.list<KubeObject>(`/apis/${path}`)));
  return unique(lists.flat().map(({ metadata }) => metadata.namespace ?? "*"));
}

/** A DNS that has no pod is not going to answer. */
function isWorthRepeating(
  reading: Reading<NodeCalls> | undefined,
  { systemServices }: Pick<Traffic, "systemServices">,
): boolean {
  return (valueIn(reading)?.calls ?? []).some(
    ({ to, host, outcome }) => outcome === "failed" && (to !== "dns" || systemServices[host] !== 0),
  );
}

/** One round trip for each host, and a second where something fails: a pod may have ended since it was listed. */
export async function observeTraffic(
  pool: HostPool,
  api: KubeClient,
  version: string,
  { hosts, isWhole, times }: { hosts: readonly Host[]; isWhole: boolean; times?: number },
): Promise<Traffic> {
  const round = async (callers: readonly Host[]): Promise<Pick<Traffic, "nodes" | "systemServices">> => {
    const { service, pods, systemServices }: Targets = isWhole
      ? await readTargets(api, version, hosts)
      : { pods: [], systemServices: {} };
    const readings = callers.map(async (host) => {
      const toServices: WantedCall[] = service
        ? [{ to: "service", host: service, port: 443 }, ...dnsCall(host, service)]
        : [];
      const wanted = [
        ...endpointCall(host),
        ...toServices.map((call) => ({ ...call, times })),
        ...podCalls(host, hosts.indexOf(host), pods),
      ];
      return [host.name, await attempted(() => callFrom(pool.connection(host.name), wanted))] as const;
    });
    return { systemServices, nodes: Object.fromEntries(await Promise.all(readings)) };
  };
  const first = await round(hosts);
  const doubtful = hosts.filter(({ name }) => isWorthRepeating(first.nodes[name], first));
  if (!isWhole || doubtful.length === 0) return { ...first, isWhole, policed: [] };
  const [second, policed] = await Promise.all([round(doubtful), readPoliced(api)]);
  return { ...second, nodes: { ...first.nodes, ...second.nodes }, isWhole, policed };
}
