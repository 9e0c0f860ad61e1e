import type { Move } from "../formats/ledger.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { ComponentName } from "../model/component.ts";
import type { Host, NodeWithHost } from "../model/host.ts";
import type { Operation, Stage, Step } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";

/** What an installer's clusters cannot have done to them, each with the reason. */
export interface Unsupported {
  readonly addressChange?: Problem;
  readonly newCluster?: Problem;
  readonly rollback?: Problem;
  /** Completes "This cluster cannot move while it runs: …". */
  readonly liveMove?: string;
}

/** The steps that make a cluster of one, before and after the hosts that are down get their files. */
export interface NewCluster {
  readonly before: readonly Stage[];
  readonly after: readonly Stage[];
}

/**
 * How a distribution's nodes come and go. Pure. The order, etcd's membership, the backup, drains and the proof
 * are the same for all. The methods that give steps are in the order in which those run.
 */
export interface Installer {
  readonly unsupported: Unsupported;
  readonly refusals?: (cluster: ClusterState) => Problem[];
  readonly warnings: (cluster: ClusterState) => Problem[];
  /** Why a host cannot take up its roles. Asked of every host, so one that has them all gets no refusal. */
  readonly joinRefusals: (cluster: ClusterState, node: NodeSpec, host: Host) => Problem[];
  /** Why putting these files back would not undo these moves. Where nodes are clones, it always does. */
  readonly rollbackRefusals?: (moves: readonly Move[], paths: readonly string[]) => Problem[];
  /** Whether one of its own steps starts all of a node's components, so that no other need restart them. */
  readonly startsComponents?: (cluster: ClusterState, node: NodeSpec) => boolean;

  /** Stops a host's etcd for good, and sets its data aside. */
  readonly archiveData: Operation<{ readonly node: string }>;
  /** It archives the data of `membershipPlan.archiving` too. Without it, `unsupported` gives the reason. */
  readonly newCluster?: (cluster: ClusterState, node: NodeSpec, from: "survivor" | "snapshot") => NewCluster;
  /** Gives a member that has its data its manifest or unit back. No steps, if none fits. */
  readonly restoreManifest?: (cluster: ClusterState, node: NodeSpec) => Step[];
  /** Readies the newcomers, once etcd and the API work. */
  readonly prepareHosts: (cluster: ClusterState) => Stage[];
  readonly joinMembers: (cluster: ClusterState) => Stage[];
  /** `masters` are those whose API server can only work after a join. It is awaited afterwards. */
  readonly joinMasters?: (cluster: ClusterState, masters: readonly NodeWithHost[]) => Stage[];
  /** For masters that joined in this run or in one that it resumes, once their API servers are ready. */
  readonly shareEndpoint?: (cluster: ClusterState, masters: readonly NodeWithHost[]) => Stage[];
  /** `workers` are all that are no masters, whether they have joined or not. */
  readonly joinWorkers?: (cluster: ClusterState, workers: readonly NodeWithHost[]) => Stage[];
  /** Takes components off a host. The Node is drained before and deleted afterwards. */
  readonly uninstall: (cluster: ClusterState, node: NodeSpec, host: Host, names: readonly ComponentName[]) => Step[];
  /** Runs after the nodes have left. */
  readonly cleanUp: (cluster: ClusterState) => Stage[];
}
