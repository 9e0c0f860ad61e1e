import { type Evidence, memberHealth } from "../analyze/health.ts";
import { addsRole } from "../analyze/nodes.ts";
import { present, unique } from "../collections.ts";
import type { ChainLink, Part } from "../model/chain.ts";
import { type ClusterState, nodesOf, reachable } from "../model/cluster-state.ts";
import { type ComponentName, COMPONENTS, type HostPart, type Service } from "../model/component.ts";
import type { FileEdit } from "../model/edits.ts";
import { componentsOf, type Host, type NodeWithHost } from "../model/host.ts";
import type { Certificate } from "../model/probe.ts";
import type { Stage, Step } from "../operations/operation.ts";
import { listOf, type Problem } from "../problem.ts";
import { type NodeSpec, runsKubelet, withRole } from "../spec/spec.ts";

/** The places in the order of a repair at which a cause can have steps of its own. See `plan/phases.ts`. */
export type OpenPhase =
  | "restoreHosts"
  | "maintainEtcd"
  | "prepareNodes"
  | "afterJoins"
  | "configureNodes"
  | "patchNodes"
  | "cleanUp"
  | "updateInventory"
  | "rewriteNamed";

/** What a finding wants done. When that happens is the plan's business. */
export type Intent =
  /** Its files follow the stack and the moves, and their readers restart. Without `node`, every host's do. */
  | { readonly want: "rewriteFiles"; readonly node?: string }
  | { readonly want: "edit"; readonly node: string; readonly part: HostPart; readonly edit: FileEdit }
  /** These files get all that they have to follow from a step of the cause's own. */
  | { readonly want: "leaveOut"; readonly node: string; readonly paths: readonly string[] }
  | {
      readonly want: "restart";
      readonly node: string;
      readonly service: string;
      /** How to start one that the host does not run as it is. */
      readonly as?: Service;
      /** A server that works by the time of the step is spared. */
      readonly ifStillDown?: boolean;
      /** So is any process. */
      readonly unlessRunning?: boolean;
    }
  /** The quorum decides how these are done, in `analyze/etcd/membership-plan.ts`. */
  | {
      readonly want: "join" | "leave" | "setDataAside" | "recoverMember" | "removeMember" | "newCluster";
      readonly node?: string;
    }
  /** Interfaces, the endpoint and the API's objects follow. */
  | { readonly want: "followMove" | "saveLedger"; readonly node?: undefined }
  /** With `together`, the steps run beside those of the other findings that say so. */
  | {
      readonly want: "steps";
      readonly node?: undefined;
      readonly phase: OpenPhase;
      readonly stages: readonly Stage[];
      readonly together?: boolean;
    }
  /** Only a person can mend it. Until then, no step touches what the finding `breaks`. */
  | { readonly want: "operator"; readonly node?: undefined; readonly problem: Problem }
  /** Nothing can be planned. */
  | { readonly want: "refusal"; readonly node?: undefined; readonly problem: Problem };

export interface Detection {
  /** Missing if it is about the whole cluster. */
  readonly node?: string;
  readonly message: string;
  /** Completes "m1 and m2 …", where several nodes have the same finding. */
  readonly plural?: string;
  /**
   * - `fault`, the default: it is listed under "What is wrong", and the cluster is not healthy.
   * - `symptom`: a fault that is listed explains it.
   * - `change`: the cluster works, but differs from the stack or has a repair to finish.
   */
  readonly kind?: "fault" | "symptom" | "change";
  readonly evidence: readonly Evidence[];
  /** Further lines to print, such as a difference. */
  readonly details?: readonly string[];
  /** For a cause: what does not work, or would not start again, because of it. All that depends on that counts too. */
  readonly breaks?: readonly Part[];
  /** For a symptom: what it shows to be down. It is printed under the cause that breaks that. */
  readonly concerns?: readonly Part[];
  readonly wants: readonly Intent[];
}

export interface Finding extends Detection {
  readonly reason: string;
  /** What `up` does about it, or what is left to a person. */
  readonly remedy: string;
  readonly explainedBy?: Finding;
}

export interface Cause {
  /** Stable, since scripts read it from `status --json`. */
  readonly reason: string;
  /** Its row in docs/repairs/reasons.md, in Markdown. With `change`, it stands among those that are no faults. */
  readonly manual: { readonly sees: string; readonly does: string; readonly change?: true };
  /** Pure. `earlier` has the findings of the causes that are listed before it. */
  readonly detect: (cluster: ClusterState, earlier: readonly Finding[]) => Detection[];
}

export function faultsAmong(findings: readonly Finding[]): Finding[] {
  return findings.filter(({ kind = "fault" }) => kind === "fault");
}

/** What is wrong with the cluster, in a few lines. */
export function describeFaults(findings: readonly Finding[]): string[] {
  const groups = Map.groupBy(faultsAmong(findings), (finding) => finding.plural ?? finding);
  return [...groups].flatMap(([plural, same]) =>
    typeof plural === "string" && same.length > 1
      ? `${listOf(present(same.map(({ node }) => node)))} ${plural}`
      : same.map(({ message }) => message),
  );
}

/** Each cause, with its details and then its symptoms below it. */
export function outlineFaults(findings: readonly Finding[]): string[] {
  const roots = faultsAmong(findings).filter(({ explainedBy }) => !explainedBy);
  const ordered = roots.toSorted((left, right) => Number(Boolean(left.concerns)) - Number(Boolean(right.concerns)));
  return [...Map.groupBy(ordered, (finding) => finding.plural ?? finding).values()].flatMap((same) => [
    ...describeFaults(same).map((line) => `- ${line}`),
    ...same.flatMap(({ details = [] }) => details.map((line) => `      ${line}`)),
    ...describeFaults(findings.filter(({ explainedBy }) => explainedBy && same.includes(explainedBy))).map(
      (line) => `  - so: ${line}`,
    ),
  ]);
}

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

/** A finding that only a person can mend. `found` completes "NODE: …". */
export function leftToOperator(
  node: string,
  found: string,
  remedy: string,
): Pick<Detection, "node" | "message" | "wants"> {
  return { node, message: `${node}: ${found}`, wants: [{ want: "operator", problem: { node, found, remedy } }] };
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
    evidence: members.map(({ evidence }) => evidence),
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
