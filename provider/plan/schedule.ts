import { addsRole } from "../analyze/nodes.ts";
import { unique } from "../collections.ts";
import { type ClusterState, type Member, reachable } from "../model/cluster-state.ts";
import type { NodeWithHost } from "../model/host.ts";
import { Blocks } from "./blocks.ts";
import { HostUpdates } from "./host-updates.ts";
import type { Installer, NewCluster } from "./installer.ts";
import type { Intents } from "./intents.ts";
import { LiveMove } from "./live/live-move.ts";
import type { PendingMove } from "./live/move.ts";

/** What the phases of one plan share. They are planned in order, and each leaves to the later ones what it has not done. */
export class Schedule {
  readonly cluster: ClusterState;
  readonly move: PendingMove;
  readonly installer: Installer;
  readonly intents: Intents;
  readonly blocks: Blocks;
  /** Only hosts are restored, since all else depends on what is left to a person. */
  readonly isHalted: boolean;
  readonly updates: HostUpdates;
  /** Set for a move of a cluster that works. */
  readonly live?: LiveMove;
  readonly newCluster?: NewCluster;
  readonly targets: readonly NodeWithHost[];
  readonly masters: readonly NodeWithHost[];
  readonly workers: readonly NodeWithHost[];
  readonly expectsJoins: boolean;
  /** Members that cannot restart now without costing the quorum. */
  readonly deferred = new Set<string>();
  /** The masters whose API server was started with what was down, and has yet to be awaited. */
  readonly starting = new Set<string>();

  constructor(move: PendingMove, intents: Intents, installer: Installer, blocks: Blocks) {
    const cluster = move.cluster;
    const { newCluster, joining } = cluster.membershipPlan;
    this.cluster = cluster;
    this.move = move;
    this.installer = installer;
    this.intents = intents;
    this.updates = new HostUpdates(cluster, intents, installer, blocks);
    this.blocks = blocks;
    this.isHalted = blocks.haltsRepair || (move.mode === "live" && blocks.withholdAll());
    this.live = move.mode === "live" ? new LiveMove(move, this.updates) : undefined;
    this.newCluster = newCluster && installer.newCluster?.(cluster, newCluster.node, newCluster.from);
    this.targets = reachable(cluster);
    this.masters = this.targets.filter(({ node }) => node.roles.includes("control-plane"));
    this.workers = this.targets.filter(
      (target) => target.node.roles.includes("worker") && !this.masters.includes(target),
    );
    this.expectsJoins = joining.length > 0 || this.masters.some(({ node }) => addsRole(cluster, node, "control-plane"));
  }

  /** The hosts that keep some of their changes for a later run. */
  get waiting(): string[] {
    return unique([...this.deferred, ...this.blocks.nodes]);
  }

  memberOn({ node }: NodeWithHost): Member | undefined {
    return this.cluster.membershipPlan.kept.find((member) => member.node === node);
  }

  /** A master whose API server can only work after a join. */
  comesLater({ node, host }: NodeWithHost): boolean {
    const isStacked = !host.components.etcd?.unit && this.cluster.membershipPlan.joining.includes(node);
    return isStacked || addsRole(this.cluster, node, "control-plane");
  }
}
