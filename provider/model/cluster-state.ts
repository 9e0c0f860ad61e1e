import type { AddressMap } from "../formats/address.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { MemberEntry } from "../formats/logged-members.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec, Spec } from "../spec/spec.ts";
import type { NodeState } from "./api.ts";
import type { NodeWithHost } from "./host.ts";
import type { Layout } from "./layout.ts";
import type { SpareData } from "./member.ts";
import type { Observed } from "./observed.ts";

/** One entry of etcd's member list, and the node behind it. */
export interface Member {
  readonly entry: MemberEntry;
  readonly node?: NodeSpec;
  /** An `unhealthy` member has its data, but does not serve. The host of an `unreachable` one does not answer. */
  readonly state: "healthy" | "unhealthy" | "unreachable" | "dataLost";
  readonly isActivePeer: boolean;
}

export function hasData({ state }: Member): boolean {
  return state === "healthy" || state === "unhealthy";
}

export interface Membership {
  readonly clusterId?: string;
  readonly members: readonly Member[];
  /** Hosts with an etcd, or its data, that is no voter of the real cluster. It must be stopped and set aside. */
  readonly staleMembers: readonly NodeSpec[];
  /** Those of the outcasts that run, or hold, a cluster of their own. */
  readonly splitBrain: readonly NodeSpec[];
  readonly refusals: readonly Problem[];
}

/** What becomes of etcd's members. */
export interface MembershipPlan {
  /** Set when a new cluster of one is made, from that node's own data or from a snapshot. */
  readonly newCluster?: { readonly node: NodeSpec; readonly from: "survivor" | "snapshot"; readonly spare?: SpareData };
  readonly quorum: boolean;
  /** Voters that keep their data and their id. */
  readonly kept: readonly Member[];
  /** Staying voters whose hosts cannot be reached. */
  readonly unreachable: readonly Member[];
  readonly dead: readonly Member[];
  readonly leaving: readonly Member[];
  readonly joining: readonly NodeSpec[];
  /** Hosts whose etcd is stopped, and its data set aside, before anything else. */
  readonly archiving: readonly NodeSpec[];
  readonly refusals: readonly Problem[];
  readonly holds: readonly Problem[];
}

export const nodesOf = (members: readonly Member[]): NodeSpec[] => members.flatMap(({ node }) => node ?? []);

/** An old address that no other host and no API object follows. */
export interface Correction {
  readonly old: string;
  readonly next: string;
  /** The files of the node's own that are corrected, if not all of them. */
  readonly only?: readonly string[];
  /** The file that gives it as `--node-ip`. */
  readonly pinnedIn?: string;
  /** Its settings that name the address. */
  readonly places: readonly string[];
}

export interface Addresses {
  /** What has moved since the last recorded move. */
  readonly map: AddressMap;
  /** By node, where the cluster believes it to be. */
  readonly believed: Readonly<Record<string, readonly string[]>>;
  /** By node, the addresses in front of it that it advertises, as behind NAT. They stay. */
  readonly advertised: Readonly<Record<string, readonly string[]>>;
  /** By node, the addresses that some place gives for it, with too little proof of a move. */
  readonly unproven: Readonly<Record<string, readonly string[]>>;
  /** By node. They are worked out afresh by every run, and never recorded. */
  readonly corrections: Readonly<Record<string, readonly Correction[]>>;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

/** What was observed, analyzed: who is who, what has moved, who comes and who goes. */
export interface ClusterState {
  readonly spec: Spec;
  readonly observed: Observed;
  readonly distro: Layout;
  /** As found on the hosts. */
  readonly recorded: Ledger;
  /** With this run's move, if there is one. */
  readonly ledger: Ledger;
  readonly membership: Membership;
  readonly membershipPlan: MembershipPlan;
  readonly believed: Addresses["believed"];
  readonly addresses: Addresses;
  readonly endpoint?: string;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

export type ClusterBasis = Pick<ClusterState, "spec" | "observed" | "recorded" | "membership" | "membershipPlan">;

export function nodeObject({ observed }: Pick<ClusterBasis, "observed">, name: string): NodeState | undefined {
  return observed.api?.nodes.find((node) => node.name === name);
}

/** The declared nodes that can be worked on, with their hosts. */
export function reachable({ spec, observed }: Pick<ClusterBasis, "spec" | "observed">): NodeWithHost[] {
  return spec.nodes.flatMap((node) => {
    const host = observed.hosts[node.name];
    return host && !node.absent ? [{ node, host }] : [];
  });
}
