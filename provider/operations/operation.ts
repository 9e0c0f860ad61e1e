import { present } from "../collections.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { HostPart } from "../model/component.ts";
import { ownerOf, type ResourceId } from "../model/resources.ts";
import type { FilePreview } from "./file-preview.ts";
import type { Permission } from "./permission.ts";
import type { Run } from "./run.ts";

/** What a step does, under one resource. An update of a host may serve several. */
export interface Section {
  readonly owner: ResourceId;
  readonly text: string;
  readonly details: readonly string[];
}

export interface Description {
  /** Announced when the step starts. */
  readonly title: string;
  readonly sections: readonly Section[];
}

/** What a step takes out of service on one host, and what it waits for. */
export interface Disruption {
  readonly node?: string;
  /** They come back, in this step or a later one. */
  readonly restarts?: readonly string[];
  /** They stay down, unless the host joins again. */
  readonly stops?: readonly string[];
  /** They serve when the step ends. */
  readonly awaits?: readonly string[];
  /** Its member counts for the quorum before it serves. */
  readonly addsVoter?: boolean;
  /** The id of a member that no longer counts. */
  readonly removesMember?: string;
  /** It runs an installer, whose changes are not known beforehand. */
  readonly opaque?: boolean;
  /** What else clients or workloads notice. Completes "Step 4 …". */
  readonly note?: string;
}

/** All that is known of one kind of step. `Args` are plain data, and hold no key, token or file content. */
export interface Operation<Args = object> {
  readonly name: string;
  describe(args: Args, cluster: ClusterState): Description;
  /** What the preview must have shown. Only what waits, reads or adds a backup needs none. */
  permissions(args: Args): Permission[];
  /** Whether it can harm etcd's data or the API, as opposed to a single worker. */
  needsBackup(args: Args, cluster: ClusterState): boolean;
  downtime(args: Args, cluster: ClusterState): Disruption[];
  /** Makes its changes to files on paper, for the report. */
  files(args: Args, preview: FilePreview, cluster: ClusterState): void;
  /** Checks its precondition first, and may be repeated. */
  run(run: Run, args: Args): Promise<void>;
}

export type Step<Args = object> = Args &
  Description & {
    readonly operation: Operation<Args>;
    readonly node?: string;
    /** Those of the findings that it answers. */
    readonly reasons: readonly string[];
  };

/** The steps of a stage run in parallel. */
export type Stage = readonly Step[];

export function step<Args extends object>(
  cluster: ClusterState,
  operation: Operation<Args>,
  args: NoInfer<Args>,
): Step<Args> {
  return { ...args, ...operation.describe(args, cluster), operation, reasons: [] };
}

export function isStep<Args>(one: Step, operation: Operation<Args>): one is Step & Step<Args> {
  return one.operation === (operation as Operation<unknown>);
}

export function stepsOf<Args>(steps: readonly Step[], operation: Operation<Args>): (Step & Step<Args>)[] {
  return steps.filter((one) => isStep(one, operation));
}

export function ownersOf({ sections }: Step): ResourceId[] {
  return sections.map(({ owner }) => owner);
}

/** Each host's steps follow one another, and the hosts work side by side. */
export function sideBySide(lists: readonly (readonly Step[])[]): Stage[] {
  const length = Math.max(0, ...lists.map((steps) => steps.length));
  return Array.from({ length }, (_, index) => present(lists.map((steps) => steps[index])));
}

export function ownerOn({ spec }: ClusterState, node: string, part: HostPart): ResourceId {
  return ownerOf(spec.nodes.find(({ name }) => name === node) ?? { name: node, roles: [] }, part);
}

export function under(owner: ResourceId, text: string, details: readonly string[] = []): Description {
  return { title: text, sections: [{ owner, text, details }] };
}

/** A step on one host, under the resource that has this part of it. */
export function onNode(
  cluster: ClusterState,
  node: string,
  part: HostPart,
  text: string,
  details: readonly string[] = [],
): Description {
  return { ...under(ownerOn(cluster, node, part), text, details), title: `${node}: ${text}` };
}

export const none = (): never[] => [];
export const always = (): boolean => true;
export const never = (): boolean => false;

export function unlessWorker({ node }: { readonly node: string }, { spec }: ClusterState): boolean {
  return spec.nodes.find(({ name }) => name === node)?.roles.join() !== "worker";
}
