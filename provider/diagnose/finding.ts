import { type Evidence, memberHealth } from "../analyze/health.ts";
import { addsRole } from "../analyze/nodes.ts";
import { present } from "../collections.ts";
import { reachable, type ClusterState } from "../model/cluster-state.ts";
import { COMPONENTS, type HostPart } from "../model/component.ts";
import type { FileEdit } from "../model/edits.ts";
import type { Certificate } from "../model/probe.ts";
import type { Stage, Step } from "../operations/operation.ts";
import { listOf, type Problem } from "../problem.ts";
import { type NodeSpec, withRole } from "../spec/spec.ts";

/** The places in the order of a repair at which a cause can have steps of its own. See `plan/phases.ts`. */
export type OpenPhase =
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
  /** With `ifStillDown`, a server that works by the time of the step is spared. */
  | { readonly want: "restart"; readonly node: string; readonly service: string; readonly ifStillDown?: boolean }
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
  /** Only a person can mend it, and the plan is refused until then. */
  | { readonly want: "operator"; readonly node?: undefined; readonly problem: Problem };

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
  readonly wants: readonly Intent[];
}

export interface Finding extends Detection {
  readonly reason: string;
}

export interface Cause {
  /** Stable, since scripts read it from `status --json`. */
  readonly reason: string;
  /** Its row in docs/repairs/reasons.md, in Markdown. With `change`, it stands among those that are no faults. */
  readonly manual: { readonly sees: string; readonly does: string; readonly change?: true };
  /** Pure. `earlier` has the findings of the causes that are listed before it. */
  readonly detect: (cluster: ClusterState, earlier: readonly Finding[]) => Detection[];
}

export function diagnose(cluster: ClusterState, causes: readonly Cause[]): Finding[] {
  return causes.reduce<Finding[]>(
    (earlier, { reason, detect }) => [...earlier, ...detect(cluster, earlier).map((found) => ({ reason, ...found }))],
    [],
  );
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

export function withCertificates(node: string, what: string, certificates: readonly Certificate[]): Detection[] {
  const day = (time = 0): string => new Date(time).toISOString();
  const evidence = certificates.map(({ path, notBefore, notAfter }) => ({
    node,
    source: path,
    saw: `valid from ${day(notBefore)} to ${day(notAfter)}`,
  }));
  return evidence.length > 0
    ? [{ ...about(node, `has ${what}.`, `have ${what}.`), evidence, wants: [{ want: "rewriteFiles", node }] }]
    : [];
}

/** The members that were seen to be down are started again, and waited for. */
export function forMembersDown(cluster: ClusterState): Pick<Detection, "evidence" | "wants"> {
  const members = withRole(cluster.spec, "etcd").map(({ name }) => ({ name, ...memberHealth(cluster.observed, name) }));
  const down = members.filter(({ state }) => state === "unhealthy");
  return {
    evidence: members.map(({ evidence }) => evidence),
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
