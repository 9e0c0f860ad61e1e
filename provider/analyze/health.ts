import type { ServingRequest } from "../model/api.ts";
import { nodeObject, type ClusterState } from "../model/cluster-state.ts";
import type { ComponentName } from "../model/component.ts";
import { electsLeader, type Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { runsKubelet } from "../spec/spec.ts";

export function blockingRequests({ spec, observed }: ClusterState): ServingRequest[] {
  const declared = spec.nodes.filter(runsKubelet).map(({ name }) => name);
  return (observed.api?.servingRequests?.blocking ?? []).filter(({ node }) => declared.includes(node));
}

export function isLeaderless({ api, hosts }: Observed, component: ComponentName): boolean {
  const elects = Object.values(hosts).every((host) => electsLeader(host, component));
  return api !== undefined && elects && !api.leaders.some((leader) => leader.component === component);
}

/** What was seen, and where. */
export interface Evidence {
  readonly node?: string;
  readonly source: string;
  readonly saw: string;
}

/** The one judgement of a part of the cluster. Findings, `status` and the report all go by it. */
export interface Health {
  readonly state: "healthy" | "unhealthy" | "absent" | "unknown";
  readonly evidence: Evidence;
}

const judging =
  (node: string, source: string) =>
  (state: Health["state"], saw: string): Health => ({ state, evidence: { node, source, saw } });

const NOT_REACHED = "its host was not reached";

export function memberHealth({ hosts, members }: Pick<Observed, "hosts" | "members">, node: string): Health {
  const [judge, member] = [judging(node, "etcd"), members[node]];
  if (!(node in hosts)) return judge("unknown", NOT_REACHED);
  if (!member) return judge("absent", "it has neither settings nor data");
  if (member.serving) return judge("healthy", "it answers a linearizable read");
  return member.unknown ? judge("unknown", member.unknown) : judge("unhealthy", member.down ?? "it does not serve");
}

export function apiServerHealth(
  { hosts, apiServers, unknownApiServers = {} }: Pick<Observed, "hosts" | "apiServers" | "unknownApiServers">,
  node: string,
): Health {
  const [judge, doubt] = [judging(node, "kube-apiserver"), unknownApiServers[node]];
  if (!(node in hosts)) return judge("unknown", NOT_REACHED);
  if (apiServers.includes(node)) return judge("healthy", "it is ready");
  return doubt ? judge("unknown", doubt) : judge("unhealthy", "it is not ready");
}

export function nodeHealth(observed: Observed, node: string): Health {
  const [judge, object] = [judging(node, "the API"), nodeObject({ observed }, node)];
  if (!observed.api) return judge("unknown", "it is down");
  if (!object) return judge("absent", "it has no such Node");
  return object.ready ? judge("healthy", "its Node is Ready") : judge("unhealthy", "its Node is not Ready");
}

export function processHealth(host: Host, component: ComponentName): Health {
  const judge = judging(host.name, component);
  if (!host.components[component]) return judge("absent", "it has no manifest or unit");
  return host.startedAt[component] === undefined
    ? judge("unhealthy", "it has no process")
    : judge("healthy", "it runs");
}
