import { type BoltFile, openBolt } from "./bbolt.ts";

export interface Member {
  /** In hexadecimal, as etcd's logs and etcdctl print it. */
  readonly id: string;
  /** Empty until the member has started once. */
  readonly name: string;
  readonly peerUrls: readonly string[];
  readonly learner: boolean;
}

export interface StoredState {
  readonly members: Member[];
  /** The ids of the members that were taken out. */
  readonly removed: string[];
  /** The last applied raft index. */
  readonly index: number;
  /** The revision of the last compaction, which Kubernetes keeps within minutes of the newest. */
  readonly compacted: number;
}

export async function readStoredState(database: BoltFile): Promise<StoredState> {
  const bucket = await openBolt(database);
  const [members, removed, meta] = await Promise.all([bucket("members"), bucket("members_removed"), bucket("meta")]);
  return {
    removed: [...removed.keys()],
    index: Number(meta.get("consistent_index")?.readBigUInt64BE(0) ?? 0),
    compacted: Number(meta.get("scheduledCompactRev")?.readBigUInt64BE(0) ?? 0),
    // The id comes from the key: the one in the JSON is too large for a JavaScript number.
    members: [...members].map(([id, json]) => {
      const stored = JSON.parse(json.toString()) as { name?: string; peerURLs: string[]; isLearner?: boolean };
      return { id, name: stored.name ?? "", peerUrls: stored.peerURLs, learner: stored.isLearner ?? false };
    }),
  };
}
