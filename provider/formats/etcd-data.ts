import { type BoltFile, openBolt } from "./bbolt.ts";

export interface Member {
  /** In hexadecimal, as etcd's logs and etcdctl print it. */
  readonly id: string;
  /** Empty until the member has started once. */
  readonly name: string;
  readonly peerUrls: readonly string[];
  readonly learner: boolean;
}

function readVarint(bytes: Buffer, start: number): { value: bigint; next: number } {
  let value = 0n;
  for (let at = start; ; at++) {
    const byte = bytes.readUInt8(at);
    value |= BigInt(byte & 0x7f) << BigInt(7 * (at - start));
    if (byte < 0x80) return { value, next: at + 1 };
  }
}

/** Who a data directory belongs to. Every write-ahead log opens with a checksum record and then these two ids. */
export function readWalIdentity(head: Buffer): { memberId: string; clusterId: string } | undefined {
  try {
    const padding = head.readUInt8(7) & 0x07;
    const record = 8 + head.readUInt32LE(0) + padding + 8;
    if (head.readUInt16BE(record) !== 0x0801) return undefined;
    const checksum = readVarint(head, record + 3);
    const member = readVarint(head, checksum.next + 3);
    const cluster = readVarint(head, member.next + 1);
    return { memberId: member.value.toString(16), clusterId: cluster.value.toString(16) };
  } catch {
    return undefined;
  }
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
