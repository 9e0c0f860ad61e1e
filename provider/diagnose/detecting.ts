// What several causes look at, say and want.
import { servesSecondCluster } from "../analyze/etcd/second-cluster.ts";
import { type Evidence, memberHealth } from "../analyze/health.ts";
import { addsRole } from "../analyze/nodes.ts";
import { judgeWorkloads } from "../analyze/workloads/judge.ts";
import type { Failure } from "../analyze/workloads/verdict.ts";
import { unique } from "../collections.ts";
import type { ChainLink, Part } from "../model/chain.ts";
import { type ClusterState, nodesOf, reachable } from "../model/cluster-state.ts";
import { type ComponentName, COMPONENTS } from "../model/component.ts";
import { componentsOf, type Host, type NodeWithHost } from "../model/host.ts";
import type { Certificate } from "../model/probe.ts";
import type { Step } from "../operations/operation.ts";
import { describeProblem, type Problem } from "../problem.ts";
import { type NodeSpec, runsKubelet, withRole } from "../spec/spec.ts";
import { isRepair } from "./diagnose.ts";
import type { Detection, Finding, Intent } from "./finding.ts";

/** The nodes whose files and settings are kubemend's to put back. */
export function restorable(cluster: ClusterState): NodeWithHost[] {
  return cluster.distro.setsUpHosts ? [] : reachable(cluster);
}

/** Of those, the ones that have joined with a kubelet, and keep it. */
export function restorableKubelets(cluster: ClusterState): NodeWithHost[] {
  return restorable(cluster).filter(({ node, host }) => runsKubelet(node) && host.components.kubelet);
}

/** The components that a node has and keeps, with the data that they have. */
export function keptComponents({ membershipPlan }: ClusterState, { node, host }: NodeWithHost): ComponentName[] {
  const keepsEtcd = [...nodesOf(membershipPlan.kept), membershipPlan.newCluster?.node].includes(node);
  const isKept = (name: ComponentName): boolean =>
    name === "etcd" ? keepsEtcd : name === "kubelet" ? runsKubelet(node) : node.roles.includes("control-plane");
  return componentsOf(host)
    .map(({ name }) => name)
    .filter(isKept);
}

export function partsOn(node: string, links: readonly ChainLink[]): Part[] {
  return unique(links).map((link) => ({ node, link }));
}

export function toRestoreHost(...steps: Step[]): Intent {
  return { want: "steps", phase: "restoreHosts", stages: steps.map((one) => [one]), together: true };
}

/** A finding that only a person can mend. `found` completes "NODE: …", if there is a node. */
export function leftToOperator(
  node: string | undefined,
  found: string,
  remedy: string,
  setting?: Problem["setting"],
): Pick<Detection, "node" | "message" | "wants"> {
  return {
    node,
    message: describeProblem({ node, found }),
    wants: [{ want: "operator", problem: { node, found, remedy, ...(setting && { setting }) } }],
  };
}

/** The members that do not count. One that runs only waits for the others, if any of those does not. */
export function membersDown({ spec, observed: { members, hosts } }: ClusterState): Part[] {
  const down = withRole(spec, "etcd").filter(({ name }) => !members[name]?.serving || members[name].damaged);
  const stopped = down.filter(({ name }) => members[name]?.damaged ?? hosts[name]?.startedAt.etcd === undefined);
  return (stopped.length > 0 ? stopped : down).map(({ name }) => ({ node: name, link: "etcd" }));
}

export function about(node: string, one: string, plural: string): Pick<Detection, "node" | "message" | "plural"> {
  return { node, message: `${node} ${one}`, plural };
}

export function inStack(node: string | undefined, saw: string): Evidence {
  return { node, source: "the stack", saw };
}

export function toRestartIfDown(node: string, service: string): Intent {
  return { want: "restart", node, service, ifStillDown: true };
}

/** The lists of nodes on every host follow one that joins. */
export function toJoin(node: string): Intent[] {
  return [{ want: "join", node }, { want: "rewriteFiles" }];
}

/** Whatever watched the old data would not notice that it was replaced. */
export function toRestartAll(cluster: ClusterState): Intent[] {
  return reachable(cluster).flatMap(({ node }) =>
    COMPONENTS.map((service): Intent => ({ want: "restart", node: node.name, service })),
  );
}

/** What is down on a node that has yet to join is no news. */
export function unlessJoining(cluster: ClusterState, node: NodeSpec): Detection["kind"] {
  return node.roles.some((role) => addsRole(cluster, node, role)) ? "symptom" : "fault";
}

export function readersOn(host: Host, paths: readonly string[]): ComponentName[] {
  return componentsOf(host).flatMap(({ name, files }) => (files.some((path) => paths.includes(path)) ? name : []));
}

export function withCertificates(host: Host, what: string, certificates: readonly Certificate[]): Detection[] {
  const node = host.name;
  const breaks = partsOn(
    node,
    readersOn(
      host,
      certificates.map(({ path }) => path),
    ),
  );
  const day = (time = 0): string => new Date(time).toISOString();
  const evidence = certificates.map(({ path, notBefore, notAfter }) => ({
    node,
    source: path,
    saw: `valid from ${day(notBefore)} to ${day(notAfter)}`,
  }));
  return evidence.length > 0
    ? [{ ...about(node, `has ${what}.`, `have ${what}.`), evidence, breaks, wants: [{ want: "rewriteFiles", node }] }]
    : [];
}

/** The members that were seen to be down are started again, and waited for. */
export function forMembersDown(cluster: ClusterState): Pick<Detection, "evidence" | "concerns" | "wants"> {
  const members = withRole(cluster.spec, "etcd").map(({ name }) => ({ name, ...memberHealth(cluster.observed, name) }));
  const down = members.filter(({ state }) => state === "unhealthy");
  return {
    evidence: members.map(({ name, evidence }) =>
      servesSecondCluster(cluster, name) ? { ...evidence, saw: "it serves a second cluster" } : evidence,
    ),
    concerns: membersDown(cluster),
    wants: [
      ...down.flatMap(({ name }): Intent[] => [toRestartIfDown(name, "etcd"), { want: "recoverMember", node: name }]),
      { want: "removeMember" },
    ],
  };
}

/** Where a cause compares two states, the difference that its steps would mend is its evidence. */
export function dueIn(source: string, steps: readonly Step[]): Evidence[] {
  return steps.flatMap(({ node, sections }) =>
    sections
      .flatMap(({ text, details }) => (details.length > 0 ? details : [text]))
      .map((due) => ({ node, source, saw: `it is due: ${due}` })),
  );
}

/** A failure of what pods need, which no step of its own mends. */
export function leftFailing({ nodes, found, remedy, setting, evidence }: Failure): Detection {
  const problem = { found, remedy, ...(setting && { setting }) };
  return {
    node: nodes.length === 1 ? nodes[0] : undefined,
    message: found,
    evidence,
    wants: [{ want: "operator", problem, mayPass: true }],
  };
}

/** Traffic fails for most other faults too. Beside one that is being repaired, it is left to the proof. */
export function failingCalls(
  { spec, observed }: ClusterState,
  earlier: readonly Finding[],
  check: Failure["check"],
): Detection[] {
  const isRepaired = earlier.some(({ kind, wants }) => kind !== "change" && wants.some((one) => isRepair(one, kind)));
  return judgeWorkloads(spec, observed)
    .failures.filter((failure) => failure.check === check)
    .map((failure): Detection =>
      isRepaired ? { ...leftFailing(failure), kind: "symptom", wants: [] } : leftFailing(failure),
    );
}
