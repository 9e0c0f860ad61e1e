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

export interface MemberState {
  /** Missing when the member does not answer. */
  readonly status?: MemberStatus;
  /** It answered a linearizable read. */
  readonly serving: boolean;
  /** The evidence from its own host that it does not serve. */
  readonly down?: string;
  /** Why it is neither seen to serve nor seen to be down. The other fields then say nothing. */
  readonly unknown?: string;
  /** What is wrong with the data of a member that is down. */
  readonly damaged?: string;
  /** Its own view of the cluster; from its database when it does not serve. */
  readonly members?: readonly MemberEntry[];
  /** The ids that it knows to have been taken out. Of a serving member, read only if some host is not in its list. */
  readonly removed?: readonly string[];
  readonly index: number;
  readonly activePeers: readonly string[];
  readonly alarms: readonly string[];
}
