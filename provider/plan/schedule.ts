import { gains } from "../analyze/nodes.ts";
import { reachable, type Seat, type Situation } from "../model/cluster-state.ts";
import type { Site } from "../model/host.ts";
import { HostUpdates } from "./host-updates.ts";
import type { Installer, NewCluster } from "./installer.ts";
import type { Intents } from "./intents.ts";
import type { PendingMove } from "./live/move.ts";
import { Roll } from "./live/roll.ts";

/** What the phases of one plan share. They are planned in order, and each leaves to the later ones what it has not done. */
export class Schedule {
  readonly cluster: Situation;
  readonly move: PendingMove;
  readonly installer: Installer;
  readonly intents: Intents;
  readonly updates: HostUpdates;
  /** Set for a move of a cluster that works. */
  readonly live?: Roll;
  readonly newCluster?: NewCluster;
  readonly sites: readonly Site[];
  readonly masters: readonly Site[];
  readonly workers: readonly Site[];
  readonly expectsJoins: boolean;
  /** Members that cannot restart now without costing the quorum. */
  readonly deferred = new Set<string>();
  /** The masters whose API server was started with what was down, and has yet to be awaited. */
  readonly starting = new Set<string>();

  constructor(move: PendingMove, intents: Intents, installer: Installer) {
    const cluster = move.situation;
    const { refound, joining } = cluster.course;
    this.cluster = cluster;
    this.move = move;
    this.installer = installer;
    this.intents = intents;
    this.updates = new HostUpdates(cluster, intents, installer);
    this.live = move.mode === "live" ? new Roll(move, this.updates) : undefined;
    this.newCluster = refound && installer.newCluster?.(cluster, refound.node, refound.from);
    this.sites = reachable(cluster);
    this.masters = this.sites.filter(({ node }) => node.roles.includes("control-plane"));
    this.workers = this.sites.filter((site) => site.node.roles.includes("worker") && !this.masters.includes(site));
    this.expectsJoins = joining.length > 0 || this.masters.some(({ node }) => gains(cluster, node, "control-plane"));
  }

  memberOn({ node }: Site): Seat | undefined {
    return this.cluster.course.kept.find((seat) => seat.node === node);
  }

  /** A master whose API server can only work after a join. */
  comesLater({ node, host }: Site): boolean {
    const isStacked = !host.components.etcd?.unit && this.cluster.course.joining.includes(node);
    return isStacked || gains(this.cluster, node, "control-plane");
  }
}
