import { unique } from "../../collections.ts";
import { joinHostPort } from "../../formats/address.ts";
import { type AddonName, SYSTEM } from "../../formats/objects/kubeadm-addons.ts";
import type { Layout } from "../../model/layout.ts";
import {
  type Call,
  type IncompleteAddon,
  type NodeCalls,
  type Traffic,
  valueIn,
  type Workloads,
} from "../../model/workloads.ts";
import { someOf } from "../../problem.ts";
import type { Evidence } from "../health.ts";
import { type Failure, notChecked, type Unchecked, type Verdict } from "./verdict.ts";

interface Placed extends Call {
  readonly node: string;
}

const WHETHER: Readonly<Record<Call["to"], string>> = {
  endpoint: "the endpoint answers",
  service: "a Service's address answers",
  dns: "the cluster's DNS answers",
  pod: "a pod on another node answers",
};

const SUBJECTS: Readonly<Record<Call["to"], string>> = {
  endpoint: "the endpoint",
  service: "the Service kubernetes",
  dns: "the cluster's DNS",
  pod: "the pod",
};

const REMEDIES: Readonly<Record<Call["to"], string>> = {
  endpoint: "Start what serves that address, or open the way to it. If that is a host of yours, add it to the stack.",
  service:
    "Look at the log of kube-proxy there, or of what replaces it, and see that the node reaches the addresses in `kubectl get endpoints kubernetes`.",
  dns: "`kubectl -n kube-system get pods -o wide` shows whether its pods run, and `kubectl logs` why not.",
  pod: "Look at the network plugin's pods on those nodes, and at the firewalls between them.",
};

export function callersIn(traffic: Traffic | undefined): (NodeCalls & { readonly node: string })[] {
  return Object.entries(traffic?.nodes ?? {}).flatMap(([node, reading]) =>
    "value" in reading ? { node, ...reading.value } : [],
  );
}

export function evidenceOf(node: string, { host, port, said }: Call): Evidence {
  return { node, source: `a call to ${joinHostPort(host, port)}`, saw: said };
}

export function staleRulesOn(node: string): Evidence {
  return { node, source: "kube-proxy", saw: "it has no process, and its last rules are still in effect" };
}

const namespaceOf = ({ pod }: Call): string => pod?.name.split("/")[0] ?? SYSTEM;

/** Why a call may have failed in a cluster that works. */
function excuseFor(
  call: Placed,
  all: readonly Placed[],
  traffic: Traffic,
  addons: readonly IncompleteAddon[],
  off: readonly string[],
): string | undefined {
  const { to, host, pod, node } = call;
  if (to === "endpoint") return undefined;
  if (to === "dns" && !(host in traffic.systemServices)) {
    const reason = addons.find(({ name }) => name === "coredns")?.replacedBy;
    if (reason) return `the cluster has no Service at ${host}, and is without CoreDNS by ${reason}`;
  }
  if (to === "dns" && traffic.systemServices[host] === 0 && off.length === 0) return undefined;
  if (to !== "pod" && off.length > 0) return `the call may have gone to ${someOf(off)}, which kubemend does not reach`;
  const isPoliced = ["*", namespaceOf(call)].some((namespace) => traffic.policed.includes(namespace));
  if (to !== "service" && isPoliced && !call.said.startsWith("it replies"))
    return "a network policy may drop a node's call";
  const toThatNode = all.filter((other) => other.node === node && pod && other.pod?.node === pod.node);
  return toThatNode.length === 1 && namespaceOf(call) !== SYSTEM
    ? `${pod?.name} does not, but it may have a firewall of its own`
    : undefined;
}

function failureOf(same: readonly Placed[]): Failure[] {
  return same.slice(0, 1).map(({ to, host, port, pod, said }) => {
    const nodes = unique(same.map(({ node }) => node));
    const subject = pod ? `${pod.name} on ${pod.node}` : `at ${joinHostPort(host, port)}`;
    return {
      check: to,
      nodes,
      found: `From ${someOf(nodes)}, ${SUBJECTS[to]} ${subject} does not answer (${said}).`,
      remedy: REMEDIES[to],
      evidence: same.map((call) => evidenceOf(call.node, call)),
    };
  });
}

/** Only where the DaemonSet is there. Other distributions write such rules from other programs. */
function stoppedProxies(distro: Layout, traffic: Traffic, addons: Workloads["addons"]): Failure[] {
  const isInstalled = distro.hasKubeadmAddons && valueIn(addons)?.every(({ name }) => name !== "kube-proxy");
  const stopped = callersIn(traffic).filter(
    ({ kubeProxy, calls }) =>
      kubeProxy === "rules" ||
      (kubeProxy === "none" && calls.some(({ to, outcome }) => to === "service" && outcome === "failed")),
  );
  const nodes = stopped.map(({ node }) => node);
  if (!isInstalled || !traffic.isWhole || nodes.length === 0) return [];
  return [
    {
      check: "kube-proxy",
      nodes,
      found: `kube-proxy does not run on ${someOf(nodes)}, so Services there fail or fall behind.`,
      remedy: "`kubectl -n kube-system describe pods -l k8s-app=kube-proxy` and `kubectl logs` tell why.",
      evidence: nodes.map((node) => ({ node, source: "kube-proxy", saw: "it has no process" })),
    },
  ];
}

/** `off` are the nodes that were not reached. What follows from a `lost` add-on is left out. */
export function judgeTraffic(
  distro: Layout,
  { traffic: reading, addons }: Workloads,
  off: readonly string[],
  lost: readonly AddonName[],
): Verdict {
  const everything = "the endpoint, Services, DNS and pods answer from the nodes";
  if ("error" in reading) return { failures: [], unchecked: [notChecked(everything, reading.error, true)] };
  const traffic = reading.value;
  const calls = callersIn(traffic).flatMap(({ node, calls: own }) => own.map((call): Placed => ({ ...call, node })));
  const proxies = stoppedProxies(distro, traffic, addons);
  const fails = (node: string, to: Call["to"]): boolean =>
    calls.some((call) => call.node === node && call.to === to && call.outcome === "failed");
  const isExplained = ({ to, node, pod }: Placed): boolean => {
    if (pod)
      return calls.some((call) => call.node === node && call.pod?.node === pod.node && call.outcome === "answered");
    const lacksProxy = lost.includes("kube-proxy") || proxies.some(({ nodes }) => nodes.includes(node));
    return to === "dns"
      ? lacksProxy || lost.includes("coredns") || fails(node, "service")
      : to === "service" && lacksProxy;
  };
  const open = calls
    .filter((call) => call.outcome !== "answered" && !isExplained(call))
    .map((call) => ({
      ...call,
      why: call.outcome === "failed" ? excuseFor(call, calls, traffic, valueIn(addons) ?? [], off) : call.said,
    }));
  const unread = Object.entries(traffic.nodes).flatMap(([node, one]) =>
    "error" in one ? { node, what: everything, why: one.error, failed: true } : [],
  );
  const undecided = open.flatMap(({ node, to, why, outcome }) =>
    why ? { node, what: WHETHER[to], why, failed: outcome === "unknown" } : [],
  );
  const untried = (to: Call["to"], why: string): Unchecked[] =>
    traffic.isWhole && unread.length === 0 && !calls.some((call) => call.to === to)
      ? [notChecked(WHETHER[to], why)]
      : [];
  const failed = open.filter(({ why }) => !why);
  return {
    failures: [
      ...proxies,
      ...[...Map.groupBy(failed, ({ to, pod, host, port }) => [to, pod?.node ?? [host, port]].join()).values()].flatMap(
        failureOf,
      ),
    ],
    unchecked: [
      ...[...Map.groupBy([...unread, ...undecided], ({ what, why }) => what + why).values()].flatMap((same) =>
        same.slice(0, 1).map(({ what, why, failed: isFailed }) => ({
          ...notChecked(what, why, isFailed),
          node: someOf(unique(same.map(({ node }) => node))),
        })),
      ),
      ...(traffic.isWhole
        ? []
        : [notChecked("Services, DNS and pods answer", "that is tried once all components work")]),
      ...untried("service", "the Service kubernetes is not there"),
      ...untried("dns", "the kubelets name no clusterDNS"),
      ...untried("pod", "no Service has a ready pod on another node"),
    ],
  };
}
