import type { Move } from "../formats/ledger.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { ComponentName } from "../model/component.ts";
import type { HostFacts, Site } from "../model/host.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";
import type { Stage, Step, StepOf } from "./step.ts";

/**
 * How a distribution's nodes come and go. Pure. The order, etcd's membership, the backup, drains and the proof
 * are the same for all, and the methods are listed in the order in which their steps run.
 */
export interface Lifecycle {
  /** Causes that only this distribution has. They are printed first. */
  readonly findings: (situation: Situation) => string[];
  readonly refusals: (situation: Situation) => Problem[];
  readonly warnings: (situation: Situation) => Problem[];
  /** Why a host cannot take up its roles. Asked of every host, so one that has them all gets no refusal. */
  readonly joinRefusals: (situation: Situation, node: NodeSpec, host: HostFacts) => Problem[];
  /** Stops a host's etcd for good, and sets its data aside. */
  readonly retire: (situation: Situation, node: NodeSpec) => Step[];
  /** Makes a cluster of one, around the first visits to the hosts. It retires `course.retiring` too. */
  readonly refound: (
    situation: Situation,
    node: NodeSpec,
    from: "survivor" | "snapshot",
  ) => { before: Stage[]; after: Stage[] };
  /** Gives a member that has its data its manifest or unit back. No steps, if that cannot be done. */
  readonly redefineMember: (situation: Situation, node: NodeSpec) => Step[];
  /** Whether a component has to start again though none of its files changes. `stuck` is the usual answer. */
  readonly mustRestart: (situation: Situation, host: HostFacts, name: ComponentName, stuck: boolean) => boolean;
  /** Carries out a visit that changes a host's files and restarts their readers. */
  readonly edit: (situation: Situation, visit: StepOf<"edit">) => Step;
  /** Readies the newcomers, once etcd and the API work. */
  readonly prepare: (situation: Situation) => Stage[];
  readonly joinMembers: (situation: Situation) => Stage[];
  /** `masters` are those whose API server can only work after a join. It is awaited afterwards. */
  readonly joinMasters: (situation: Situation, masters: readonly Site[]) => Stage[];
  /** For masters that joined in this run or in one that it resumes, once their API servers are ready. */
  readonly welcomeMasters: (situation: Situation, masters: readonly Site[]) => Stage[];
  /** `workers` are all that are no masters, whether they have joined or not. */
  readonly joinWorkers: (situation: Situation, workers: readonly Site[]) => Stage[];
  /** Takes components off a host. The Node is drained before and deleted afterwards. */
  readonly uninstall: (
    situation: Situation,
    node: NodeSpec,
    host: HostFacts,
    names: readonly ComponentName[],
  ) => Step[];
  /** Runs after the departures. */
  readonly finish: (situation: Situation) => Stage[];
  /** Why putting these files back would not undo these moves. Where nodes are clones, it always does. */
  readonly rollbackRefusals?: (moves: readonly Move[], paths: readonly string[]) => Problem[];
}
