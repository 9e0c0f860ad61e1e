import type { MemberEntry } from "../formats/logged-members.ts";

export interface MemberStatus {
  readonly memberId: string;
  readonly clusterId: string;
  readonly leader: boolean;
  readonly hasLeader: boolean;
  readonly learner: boolean;
  readonly version: string;
  readonly index: number;
  readonly revision: number;
}

/** The first bound of etcd's histogram that lies well above the 10 ms that its manual asks for. */
export const SLOW_SYNC_MILLISECONDS = 32;

/** From a member's metrics. The syncs are those of its log, since it started. */
export interface Storage {
  readonly bytes?: number;
  readonly quota?: number;
  readonly syncs?: number;
  readonly slowSyncs?: number;
}

export interface MemberState {
  /** Missing when the member does not answer. */
  readonly status?: MemberStatus;
  /** It answered a linearizable read. */
  readonly serving: boolean;
  /** The evidence from its own host that it does not serve. */
  readonly down?: string;
  /** Why it is neither seen to serve nor seen to be down. The other fields then say nothing. */
  readonly unknown?: string;
  /** It runs, but its certificates keep it from taking our call. It may still serve the connections that it has. */
  readonly cannotBeAsked?: boolean;
  /** What is wrong with its data. */
  readonly damaged?: string;
  /** Of its data at a revision that all serving members have. Missing unless that could be compared. */
  readonly hash?: { readonly revision: number; readonly value: number };
  /** Its own view of the cluster; from its database when it does not serve. */
  readonly members?: readonly MemberEntry[];
  /** The ids that it knows to have been taken out. Of a serving member, read only if some host is not in its list. */
  readonly removed?: readonly string[];
  readonly index: number;
  readonly activePeers: readonly string[];
  readonly alarms: readonly string[];
  readonly storage?: Storage;
}

/** Data that is not in use, or that etcd cannot start on, and that a new cluster can be made from. */
export interface SpareData {
  readonly node: string;
  /** A `member` folder. */
  readonly path: string;
  /** The last raft index in its database. */
  readonly index: number;
  /** Without a sound log, only the database is used. */
  readonly withLog: boolean;
  /** When it was last written, if it lies beside the folder that etcd uses. */
  readonly leftAt?: number;
}
