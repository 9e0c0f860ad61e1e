import assert from "node:assert";
import { type BoltFile, openBolt } from "./bbolt.ts";
import { decoding } from "./damaged-data.ts";
import { type Membership, readMember } from "./logged-members.ts";

export interface StoredState extends Membership {
  /** The last applied raft index. */
  readonly index: number;
}

/** Raft's own list of voters, in the database since 3.5. An upgrade may have left a promoted member marked a learner. */
function votersIn(confState: Buffer | undefined): string[] {
  const [, ids = ""] = /"voters":\[([\d,]*)\]/.exec(confState?.toString() ?? "") ?? [];
  return ids.match(/\d+/g)?.map((id) => BigInt(id).toString(16)) ?? [];
}

/**
 * What the database says. etcd goes by its members only from 3.6 on, when `hasTrueMembers`. Before, it may hold members
 * from before a restore, and 3.5.1 to 3.5.19 never update a member in it.
 */
export async function readStoredState(database: BoltFile): Promise<StoredState & { hasTrueMembers: boolean }> {
  const bucket = await openBolt(database);
  const [members, removed, meta, cluster] = await Promise.all([
    bucket("members"),
    bucket("members_removed"),
    bucket("meta"),
    bucket("cluster"),
  ]);
  return decoding(database.path, "its list of members", () => {
    const [major = 0, minor = 0] = cluster.get("clusterVersion")?.toString().split(".").map(Number) ?? [];
    const voters = votersIn(meta.get("confState"));
    assert([...removed.keys()].every((id) => /^[\da-f]{1,16}$/.test(id)));
    return {
      hasTrueMembers: major > 3 || minor >= 6,
      removed: [...removed.keys()],
      index: Number(meta.get("consistent_index")?.readBigUInt64BE(0) ?? 0),
      members: [...members].map(([id, json]) => {
        assert(json.includes(`"id":${BigInt(`0x${id}`)},`));
        const member = readMember(id, json.toString());
        return { ...member, learner: member.learner && !voters.includes(id) };
      }),
    };
  });
}
