// Follows a host's chain: host, runtime, kubelet, static pod, process.
import { unique } from "../collections.ts";
import { blamesOthers, blamesRuntime, errorIn, isFatal } from "../formats/log-errors.ts";
import type { Chain, ChainLink, Part, Trace } from "../model/chain.ts";
import { type ComponentName, COMPONENTS, CONTROL_PLANE } from "../model/component.ts";
import { componentsOf, etcdServersOf, type Host, runsSteadily } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { runtimeSocketOf } from "./runtime.ts";

/** The units of the runtime that a host's kubelet uses, in the order in which they start. */
export function runtimeUnits(host: Host): string[] {
  if (!host.components.kubelet || host.layout.setsUpHosts) return [];
  const socket = runtimeSocketOf(host);
  const names = socket.includes("cri-docker")
    ? ["docker", "cri-docker"]
    : {
        "/run/containerd/containerd.sock": ["containerd"],
        "/run/docker.sock": ["docker"],
        "/run/crio/crio.sock": ["crio"],
      }[socket];
  return (names ?? []).filter((name) => name in host.units);
}

function dialsOnlyItself(host: Host): boolean {
  return etcdServersOf(host).length === 1 && host.components.etcd !== undefined;
}

/** The components that cannot start while a link is broken, itself included. */
export function dependents(host: Host, link: ChainLink): ComponentName[] {
  const all = componentsOf(host);
  if (link === "host") return all.map(({ name }) => name);
  if (link === "runtime" || link === "kubelet")
    return unique(["kubelet" as const, ...all.flatMap(({ name, unit }) => (unit ? [] : name))]);
  if (link === "etcd") return ["etcd", ...(dialsOnlyItself(host) ? CONTROL_PLANE : [])];
  return link === "kube-apiserver" ? [...CONTROL_PLANE] : [link];
}

/**
 * Adds what depends on another host's link. A member that is cut off while it runs goes on taking calls, and answers none.
 * An API server that spreads its calls over all members then fails some of them, and may not get through a start.
 */
export function withApiServers({ members, hosts }: Observed, broken: readonly Part[]): Part[] {
  const takesCalls = broken.some(({ node, link }) => link === "etcd" && members[node]?.status);
  const clients = takesCalls ? Object.values(hosts).filter((host) => etcdServersOf(host).length > 1) : [];
  return [...broken, ...clients.map(({ name }): Part => ({ node: name, link: "kube-apiserver" }))];
}

export function isAmong({ hosts }: Pick<Observed, "hosts">, broken: readonly Part[], { node, link }: Part): boolean {
  const host = hosts[node];
  return broken.some(
    (one) =>
      one.node === node &&
      (one.link === link || one.link === "host" || (host && dependents(host, one.link).some((name) => name === link))),
  );
}

/** A process that has not lasted this long may be one more attempt that fails. */
const ATTEMPT_SECONDS = 10;

/** The error with which a program last ended, unless it has run since. */
export function fatalError(trace: Trace | undefined): string | undefined {
  if (!trace || trace.stopped || (trace.age ?? 0) >= ATTEMPT_SECONDS) return undefined;
  const fatal = trace.errors.filter(isFatal);
  // After a panic, Go prints the value again, and less clearly.
  const last = fatal.at(-1) ?? "";
  const line = last.startsWith("panic: ") && fatal.at(-2)?.includes('"level":"panic"') ? fatal.at(-2) : fatal.at(-1);
  return line && errorIn(line);
}

export function lastError(trace: Trace | undefined): string | undefined {
  const line = trace?.stopped ? undefined : trace?.errors.at(-1);
  return fatalError(trace) ?? (line && errorIn(line));
}

/** Why the kubelet could not so much as start a static pod's container. */
export function podError(traces: Chain["traces"], name: ComponentName): string | undefined {
  const own = traces[name];
  if (!own || own.age !== undefined || own.errors.length > 0) return undefined;
  const line = traces.kubelet?.errors.findLast(
    (one) =>
      new RegExp(`["/ ]${name}-[\\w.-]+`).test(one) &&
      /CreatePodSandbox|sandbox image|ErrImage|hostPath type check|RunContainerError|CreateContainer\w*Error/.test(one),
  );
  return line && errorIn(line);
}

const RUNTIME_START_SECONDS = 60;

/** The error of a link that fails by itself, and not for want of another. */
export function ownError(traces: Chain["traces"] | undefined, link: ChainLink): string | undefined {
  const error = fatalError(traces?.[link]);
  // The error may have been shortened.
  const line = traces?.[link]?.errors.findLast(isFatal) ?? "";
  // At a boot the kubelet may start before the runtime answers.
  const isEarly =
    link === "kubelet" && blamesRuntime(line) && ((traces?.runtime ?? traces?.host)?.age ?? 0) < RUNTIME_START_SECONDS;
  if (error) return isEarly || blamesOthers(line) ? undefined : error;
  const pod = COMPONENTS.find((name) => name === link && name !== "kubelet");
  return traces && pod && podError(traces, pod);
}

/** The links of a host, each after those that it depends on. */
export function linksOf(host: Host): ChainLink[] {
  const names = componentsOf(host).map(({ name }) => name);
  const first: ChainLink[] = [
    ...(runtimeUnits(host).length > 0 ? (["runtime"] as const) : []),
    ...names.filter((name) => name === "kubelet"),
  ];
  return unique([...first, ...names]);
}

export function partsOf(host: Host): Part[] {
  return linksOf(host).map((link) => ({ node: host.name, link }));
}

/** Whether a component is seen to do its job. Without the API, a kubelet's process is all that there is to see. */
export function works(
  observed: Pick<Observed, "hosts" | "members" | "apiServers" | "api">,
  { node, link }: Part,
  seconds = ATTEMPT_SECONDS,
): boolean {
  const host = observed.hosts[node];
  if (!host) return false;
  if (link === "host") return true;
  if (link === "runtime")
    return (
      runtimeUnits(host).every((unit) => host.units[unit]?.active) &&
      works(observed, { node, link: "kubelet" }, seconds)
    );
  if (link === "etcd") return Boolean(observed.members[node]?.serving);
  if (link === "kube-apiserver") return observed.apiServers.includes(node);
  const isReady =
    link !== "kubelet" || !observed.api || observed.api.nodes.some((one) => one.name === node && one.ready);
  return isReady && runsSteadily(host, link, seconds);
}
