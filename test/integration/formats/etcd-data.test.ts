import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openBolt } from "../../../provider/formats/bbolt.ts";
import { readStoredState } from "../../../provider/formats/etcd-data.ts";
import { SnapshotCheck } from "../../../provider/formats/snapshot.ts";
import { readWalIdentity } from "../../../provider/formats/wal.ts";
import { databaseOn } from "../../../provider/observe/stored-state.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

const folder = scratchFolder();
const VALUES = [10, 3000, 3000, 3000, 3000, 3000, 20_000].map((length, index) => String(index).repeat(length));

const live = await withEtcd(join(folder, "data"), async ({ etcdctl, peer, spare }) => {
  for (const value of VALUES) await etcdctl("put", "/registry/needle", value);
  const [, learnerId] = /Member +(\w+) added/.exec(
    await etcdctl("member", "add", "new", "--learner", `--peer-urls=${spare}`),
  );
  await etcdctl("snapshot", "save", join(folder, "snapshot"));
  const status = await etcdctl("endpoint", "status", "--write-out=json");
  const field = (name) => BigInt(new RegExp(`"${name}":(\\d+)`).exec(status)[1]);
  const [memberId, clusterId] = ["member_id", "cluster_id"].map((name) => field(name).toString(16));
  return { peer, spare, learnerId, memberId, clusterId, index: Number(field("raftAppliedIndex")) };
});

describe("what a real etcd left on disk", () => {
  const database = databaseOn(localShell, join(folder, "data/member/snap/db"));
  const logs = join(folder, "data/member/wal");
  const log = join(
    logs,
    readdirSync(logs).find((name) => name.endsWith(".wal")),
  );
  const head = readFileSync(log).subarray(0, 96);

  test("names the member and the cluster at the start of its log", () => {
    expect(readWalIdentity(head)).toEqual({ memberId: live.memberId, clusterId: live.clusterId });
  });

  test("names nobody when the log is empty, zeroed or cut short", () => {
    const logs = [Buffer.alloc(0), Buffer.alloc(96), head.subarray(0, 40)];
    expect(logs.map(readWalIdentity)).toEqual([undefined, undefined, undefined]);
  });

  test("lists the members, with exact ids, and the last applied index", async () => {
    const { members, index } = await readStoredState(database);
    expect(index).toBe(live.index);
    expect(members.toSorted((left, right) => left.learner - right.learner)).toEqual([
      { id: live.memberId, name: "solo", peerUrls: [live.peer], learner: false },
      { id: live.learnerId, name: "", peerUrls: [live.spare], learner: true },
    ]);
  });

  test("is read across branch and overflow pages", async () => {
    const bucket = await openBolt(database);
    const revisions = [...(await bucket("key")).values()];
    expect(revisions.map((revision, index) => revision.includes(VALUES[index]))).toEqual(VALUES.map(() => true));
    expect((await bucket("no such bucket")).size).toBe(0);
  });

  test("is not confused with another file", async () => {
    await expect(readStoredState(databaseOn(localShell, log))).rejects.toThrow(`${log} is not an etcd database`);
  });
});

describe("a real snapshot", () => {
  const snapshot = readFileSync(join(folder, "snapshot"));

  function checked(bytes, chunk = 4096) {
    const check = new SnapshotCheck(["/registry/needle", "/registry/absent"]);
    for (let at = 0; at < bytes.length; at += chunk) check.add(bytes.subarray(at, at + chunk));
    return check;
  }

  test.each([7, 32, 1 << 20])("is verified and searched in chunks of %i bytes", (chunk) => {
    const check = checked(snapshot, chunk);
    expect(check.verifiedHash()).toBe(snapshot.subarray(-32).toString("hex"));
    expect([check.holds("/registry/needle"), check.holds("/registry/absent")]).toEqual([true, false]);
  });

  test.each([
    ["that is empty", Buffer.alloc(0)],
    ["without its checksum", snapshot.subarray(0, -32)],
    ["with a flipped bit", snapshot.map((byte, at) => (at === 9000 ? byte ^ 1 : byte))],
  ])("%s is not verified", (_, bytes) => {
    expect(checked(bytes).verifiedHash()).toBeUndefined();
  });
});
