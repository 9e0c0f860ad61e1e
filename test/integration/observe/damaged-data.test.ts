import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { closeSync, globSync, openSync, readFileSync, rmSync, truncateSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { DamagedData } from "../../../provider/formats/damaged-data.ts";
import { commitMark, readRecords, readWalIdentity } from "../../../provider/formats/wal.ts";
import { storedState } from "../../../provider/observe/stored-state.ts";
import { RepairError } from "../../../provider/problem.ts";
import { ETCD_3_5 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 120_000 });
const folder = scratchFolder();
const PAGE = 4096;

const noise = (length, seed = 0) => createHash("shake256", { outputLength: length }).update(String(seed)).digest();

function overwrite(path, offset, bytes) {
  const file = openSync(path, "r+");
  writeSync(file, bytes, 0, bytes.length, offset);
  closeSync(file);
}

function rootOf(database) {
  const bytes = readFileSync(database);
  const meta = bytes.readBigUInt64LE(PAGE + 64) > bytes.readBigUInt64LE(64) ? PAGE : 0;
  return bytes.readUInt32LE(meta + 32);
}

/** Makes the root a branch whose only child is the page `child`. */
function branchTo(database, child) {
  const page = Buffer.alloc(24);
  page.writeUInt16LE(1, 0);
  page.writeUInt16LE(1, 2);
  page.writeUInt32LE(child, 16);
  overwrite(database, rootOf(database) * PAGE + 8, page);
}

describe.each([
  ["3.5", ETCD_3_5],
  ["3.6", undefined],
])("the files of a real etcd %s", async (title, version) => {
  const original = join(folder, title);
  const fill = async ({ etcdctl, client, spare }) => {
    await etcdctl("member", "add", "new", "--learner", `--peer-urls=${spare}`);
    for (let count = 0; count < 100; count++) {
      const body = JSON.stringify({ key: btoa(`key ${count}`), value: noise(2000, count).toString("base64") });
      await fetch(`${client}/v3/kv/put`, { method: "POST", body });
    }
  };
  await withEtcd(original, fill, version ? { "snapshot-count": 40 } : {}, version);
  const sound = await storedState(localShell, { directory: original });
  const newest = (directory, pattern) =>
    globSync(join(directory, "member", pattern))
      .sort()
      .at(-1);
  const soundLog = readFileSync(newest(original, "wal/*.wal")).subarray(0, 300_000);
  const { records, end } = readRecords(soundLog);

  function copy() {
    const directory = join(folder, crypto.randomUUID());
    execFileSync("cp", ["-a", "--sparse=always", original, directory]);
    return directory;
  }

  test.each([
    ["snap/db", "is empty", (path) => truncateSync(path, 0)],
    ["snap/db", "is missing", (path) => rmSync(path)],
    ["snap/db", "is not an etcd database", (path) => overwrite(path, 0, noise(100_000))],
    ["snap/db", "is not an etcd database", (path) => truncateSync(path, 40)],
    ["snap/db", "is cut short", (path) => truncateSync(path, 5000)],
    ["snap/db", "is cut short", (path) => truncateSync(path, 20 * PAGE)],
    ["snap/db", "is damaged in its first two pages", (path) => overwrite(path, PAGE, noise(PAGE))],
    ["snap/db", "is damaged in page", (path) => overwrite(path, 2 * PAGE, noise(readFileSync(path).length - 2 * PAGE))],
    ["snap/db", "is damaged in page", (path) => overwrite(path, rootOf(path) * PAGE + 16, noise(200))],
    ["snap/db", "is damaged: page", (path) => branchTo(path, rootOf(path))],
    ["snap/db", "names a page that it does not have", (path) => branchTo(path, 1 << 30)],
    ["snap/db", "names a page that it does not have", (path) => overwrite(path, rootOf(path) * PAGE + 12, noise(4))],
    ["wal/*.wal", "is empty", (path) => truncateSync(path, 0)],
    ["wal/*.wal", "is cut short", (path) => truncateSync(path, end >> 1)],
    ["wal/*.wal", "is cut short", (path) => overwrite(path, records[50].offset, Buffer.alloc(PAGE))],
    ["wal/*.wal", "is damaged at its start", (path) => writeFileSync(path, Buffer.alloc(100_000))],
    ["wal/*.wal", "is damaged at byte 0", (path) => overwrite(path, 0, noise(100_000))],
    ["wal/*.wal", "is damaged at byte", (path) => overwrite(path, 20_000, noise(PAGE))],
    ["wal/*.wal", "is damaged at byte", (path) => overwrite(path, end - 3000, noise(20))],
    ["wal/*.wal", "is damaged at byte", (path) => overwrite(path, soundLog.indexOf("isLearner"), Buffer.from("I"))],
    ...(version ? [["snap/*.snap", "is damaged", (path) => overwrite(path, 300, noise(1))]] : []),
  ])("%s %s (%#)", async (pattern, fault, damage) => {
    const directory = copy();
    const path = newest(directory, pattern);
    damage(path);
    const error = await storedState(localShell, { directory }).catch((error) => error);
    expect(error).toBeInstanceOf(DamagedData);
    expect(error.message).toContain(`${path} ${fault}`);
  });

  test("are sound with a torn write at the log's end, and with an empty *.snap file that the log never named", async () => {
    const directory = copy();
    const torn = Buffer.alloc(1000, 8).fill(0, 0, 8);
    torn.writeUInt32LE(4000);
    overwrite(newest(directory, "wal/*.wal"), end, torn);
    writeFileSync(join(directory, "member/snap/00000000000000ff-0000000000ffffff.snap"), "");
    expect(await storedState(localShell, { directory })).toEqual(sound);
  });

  test.each([1, 2])("are not called damaged when the connection fails at command %i", async (failing) => {
    let commands = 0;
    const lost = new RepairError("m1: the SSH connection was lost.");
    const link = { run: (script) => (++commands === failing ? Promise.reject(lost) : localShell.run(script)) };
    await expect(storedState(link, { directory: original })).rejects.toBe(lost);
  });

  test.each(["dd", "od", "awk", "gzip", "ls", "grep", "sort"])("are not called damaged when %s fails", async (name) => {
    const link = { run: ({ source }) => localShell.run({ source: `${name}() { return 2; }\n${source}` }) };
    const error = await storedState(link, { directory: original }).catch((error) => error);
    expect(error).toBeInstanceOf(Error);
    expect(error).not.toBeInstanceOf(DamagedData);
  });

  test("never name another member or cluster when a bit at the log's start is flipped", () => {
    const head = soundLog.subarray(0, 96);
    const identity = readWalIdentity(head);
    expect(sound.members.map(({ id }) => id)).toContain(identity.memberId);
    for (let bit = 0; bit < 8 * head.length; bit++) {
      const flipped = Buffer.from(head.map((byte, at) => (at === bit >> 3 ? byte ^ (1 << (bit % 8)) : byte)));
      expect(readWalIdentity(flipped) ?? identity).toEqual(identity);
    }
  });

  test("get no commit mark, which would cut off the rest, where noise stands for a frame's length", () => {
    const { offset } = records.findLast(({ type }, at) => type === 3n && at < 50);
    const name = newest(original, "wal/*.wal");
    expect(commitMark(name, soundLog.subarray(0, offset))?.offset).toBe(offset);
    expect(commitMark(name, Buffer.from(soundLog).fill(0x7f, offset, offset + 8))).toBeUndefined();
  });
});
