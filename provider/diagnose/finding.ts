import type { Evidence } from "../analyze/health.ts";
import { present } from "../collections.ts";
import type { Part } from "../model/chain.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { HostPart, Service } from "../model/component.ts";
import type { FileEdit } from "../model/edits.ts";
import type { Stage } from "../operations/operation.ts";
import { listOf, type Problem } from "../problem.ts";

/** The places in the order of a repair at which a cause can have steps of its own. See `plan/phases.ts`. */
export type OpenPhase =
  | "restoreHosts"
  | "maintainEtcd"
  | "beforeApiWrites"
  | "prepareNodes"
  | "afterJoins"
  | "restoreAddons"
  | "configureNodes"
  | "patchNodes"
  | "cleanUp"
  | "updateInventory"
  | "rewriteNamed"
  | "afterApiWrites";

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
  | {
      readonly want: "operator";
      readonly node?: undefined;
      readonly problem: Problem;
      /** The rest of the repair may mend it, so the proof looks again. */
      readonly mayPass?: boolean;
    }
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
  /** It cannot be told yet, so its own steps look first. No other step is printed with its reason. */
  readonly isUnconfirmed?: boolean;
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
