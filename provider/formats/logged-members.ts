// Up to 3.5, etcd takes its members from the v2 store in its newest *.snap file, and then from the log.
import assert from "node:assert";
import { readMessage } from "./protobuf.ts";
import { chain, type Entry, ENTRY } from "./wal.ts";

export interface Membership {
  readonly members: MemberEntry[];
  /** The ids of the members that were taken out. */
  readonly removed: string[];
}

export interface RaftSnapshot extends Membership {
  readonly index: bigint;
}

interface StoreNode {
  readonly Value: string;
  readonly Children: Readonly<Record<string, StoreNode>> | null;
}

const CHANGE = { add: 0n, remove: 1n, update: 2n, addLearner: 3n };

/** `id` comes apart: the one in the JSON is too large for a JavaScript number. */
export function readMember(id: string, ...parts: readonly string[]): MemberEntry {
  const stored = Object.assign({}, ...parts.map((json) => JSON.parse(json) as object)) as {
    name?: string;
    peerURLs: string[] | null;
    isLearner?: boolean;
  };
  assert(stored.peerURLs !== undefined);
  return { id, name: stored.name ?? "", peerUrls: stored.peerURLs ?? [], learner: stored.isLearner ?? false };
}

/** Throws if the file is damaged. */
export function readRaftSnapshot(file: Buffer): RaftSnapshot {
  const outer = readMessage(file);
  assert(outer.number(1) === chain(0n, outer.bytes(2)));
  const snapshot = readMessage(outer.bytes(2));
  const { Root } = JSON.parse(snapshot.bytes(1).toString()) as { Root: StoreNode };
  const folder = (name: string): Record<string, StoreNode> => Root.Children?.["0"]?.Children?.[name]?.Children ?? {};
  return {
    index: readMessage(snapshot.bytes(2)).number(2),
    removed: Object.keys(folder("removed_members")),
    members: Object.entries(folder("members")).map(([id, { Children }]) =>
      readMember(id, ...Object.values(Children ?? {}).map(({ Value }) => Value)),
    ),
  };
}

/**
 * The log also holds the changes that etcd refused when it came to apply them, so its rules are repeated here.
 * How many learners it allows is a setting: `applied` tells whether a second one got in.
 */
function applyChange({ members, removed }: Membership, change: Buffer, applied: readonly string[]): Membership {
  const { number, bytes } = readMessage(change);
  const [type, id, context] = [number(2), number(3).toString(16), bytes(4).toString()];
  const known = members.find((member) => member.id === id);
  const others = members.filter((member) => member !== known);
  if (type === CHANGE.remove) return { members: others, removed: known ? [...removed, id] : removed };
  const named = readMember(id, context);
  const isTaken = others.some(({ peerUrls }) => peerUrls.some((url) => named.peerUrls.includes(url)));
  let member = known;
  if (type === CHANGE.update) {
    if (known && !isTaken) member = { ...named, name: known.name };
  } else if ((JSON.parse(context) as { isPromote?: boolean }).isPromote) {
    member = known && { ...known, learner: false };
  } else if (!known && !isTaken && !removed.includes(id)) {
    if (!named.learner || !others.some(({ learner }) => learner) || applied.includes(id)) member = named;
  }
  return { members: member ? [...others, member] : others, removed };
}

/** A member announces its name at every start, with a request to the v2 store. */
function applyRequest({ members, removed }: Membership, request: Buffer): Membership {
  const { bytes } = readMessage(request);
  const [, id] = /^PUT \/0\/members\/(\w+)\/attributes$/.exec(`${bytes(2).toString()} ${bytes(3).toString()}`) ?? [];
  const announced = (member: MemberEntry): MemberEntry => ({
    ...member,
    name: (JSON.parse(bytes(4).toString()) as { name?: string }).name ?? "",
  });
  return { members: members.map((member) => (member.id === id ? announced(member) : member)), removed };
}

/** `entries` are committed, and `applied` are the ids of all members that the database has heard of. */
export function replayMembership(start: Membership, entries: readonly Entry[], applied: readonly string[]): Membership {
  return entries.reduce(
    (membership, { type, data }) =>
      type === ENTRY.confChange ? applyChange(membership, data, applied) : applyRequest(membership, data),
    start,
  );
}

export interface MemberEntry {
  /** In hexadecimal, as etcd's logs and etcdctl print it. */
  readonly id: string;
  /** Empty until the member has started once. */
  readonly name: string;
  readonly peerUrls: readonly string[];
  readonly learner: boolean;
}
