import type { AddressMap } from "../formats/address.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { Member } from "../formats/logged-members.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec, Spec } from "../spec/spec.ts";
import type { NodeFacts } from "./api.ts";
import type { Site } from "./host.ts";
import type { Layout } from "./layout.ts";
import type { Facts } from "./observed.ts";

/** One entry of etcd's member list, and the node behind it. */
export interface Seat {
  readonly member: Member;
  readonly node?: NodeSpec;
  /** `down` has its data but does not serve; `off` cannot be looked at; `lost` has no usable data. */
  readonly state: "serving" | "down" | "off" | "lost";
  readonly heard: boolean;
}

export function isHolder({ state }: Seat): boolean {
  return state === "serving" || state === "down";
}

export interface Membership {
  readonly clusterId?: string;
  readonly seats: readonly Seat[];
  /** Hosts with an etcd, or its data, that is no voter of the real cluster. It must be stopped and set aside. */
  readonly outcasts: readonly NodeSpec[];
  /** Those of the outcasts that run, or hold, a cluster of their own. */
  readonly splinters: readonly NodeSpec[];
  readonly refusals: readonly Problem[];
}

/** What becomes of etcd's members. */
export interface Course {
  /** Set when a new cluster of one is made, from that node's own data or from a snapshot. */
  readonly refound?: { readonly node: NodeSpec; readonly from: "survivor" | "snapshot" };
  readonly quorum: boolean;
  /** Voters that keep their data and their id. */
  readonly kept: readonly Seat[];
  /** Staying voters whose hosts cannot be reached. */
  readonly off: readonly Seat[];
  readonly dead: readonly Seat[];
  readonly leaving: readonly Seat[];
  readonly joining: readonly NodeSpec[];
  /** Hosts whose etcd is stopped, and its data set aside, before anything else. */
  readonly retiring: readonly NodeSpec[];
  readonly refusals: readonly Problem[];
  readonly holds: readonly Problem[];
}

export const nodesOf = (seats: readonly Seat[]): NodeSpec[] => seats.flatMap(({ node }) => node ?? []);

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
  /** By node. They are worked out afresh by every run, and never recorded. */
  readonly corrections: Readonly<Record<string, readonly Correction[]>>;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

/** The facts, understood: who is who, what has moved, who comes and who goes. */
export interface Situation {
  readonly spec: Spec;
  readonly facts: Facts;
  readonly distro: Layout;
  /** As found on the hosts. */
  readonly recorded: Ledger;
  /** With this run's move, if there is one. */
  readonly ledger: Ledger;
  readonly membership: Membership;
  readonly course: Course;
  readonly believed: Addresses["believed"];
  readonly addresses: Addresses;
  readonly endpoint?: string;
  readonly refusals: readonly Problem[];
  readonly warnings: readonly Problem[];
}

export type Basis = Pick<Situation, "spec" | "facts" | "recorded" | "membership" | "course">;

export function nodeObject({ facts }: Pick<Basis, "facts">, name: string): NodeFacts | undefined {
  return facts.api?.nodes.find((node) => node.name === name);
}

/** The declared nodes that can be worked on, with their facts. */
export function reachable({ spec, facts }: Pick<Basis, "spec" | "facts">): Site[] {
  return spec.nodes.flatMap((node) => {
    const host = facts.hosts[node.name];
    return host && !node.absent ? [{ node, host }] : [];
  });
}
