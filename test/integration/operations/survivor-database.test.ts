import { execFileSync } from "node:child_process";
import { cpSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { sh } from "../../../provider/formats/shell.ts";
import { commitMark } from "../../../provider/formats/wal.ts";
import { saveSurvivorDatabase } from "../../../provider/operations/etcd/survivor-database.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 60_000 });
const folder = scratchFolder();

/** The files of a real etcd as a crash right after `use` leaves them, before the database has caught up. */
async function crashAfter(name, use) {
  const [live, crashed] = ["live", "crashed"].map((state) => join(folder, `${name}-${state}`));
  vi.stubEnv("ETCD_BACKEND_BATCH_INTERVAL", "1h");
  await withEtcd(live, async (etcd) => {
    vi.unstubAllEnvs();
    await use(etcd);
    cpSync(live, crashed, { recursive: true });
  });
  return crashed;
}

const writing = (...keys) =>
  async function ({ etcdctl }) {
    for (const key of keys) await etcdctl("put", key, "value");
  };

const newestLog = (dataDir) => globSync(join(dataDir, "member/wal/*.wal")).sort().at(-1);

async function keysSavedFrom(dataDir) {
  const work = `${dataDir} work`;
  mkdirSync(work);
  const setUp = sh`tool() { (cd ${work} && exec "$@"); }`;
  await saveSurvivorDatabase(localShell, { dataDir, work, name: `kubemend-${crypto.randomUUID()}`, setUp });
  const restored = join(work, "restored");
  const restore = ["snapshot", "restore", join(work, "snapshot.db"), "--skip-hash-check", `--data-dir=${restored}`];
  execFileSync("etcdutl", restore, { stdio: "ignore" });
  return withEtcd(restored, async ({ etcdctl }) => (await etcdctl("get", "--prefix", "", "--keys-only")).match(/.+/g));
}

test("the last write that a member acknowledged before a crash is saved, and its own log is untouched", async () => {
  const data = await crashAfter("last", writing("a", "b", "c"));
  const before = readFileSync(newestLog(data));
  expect(await keysSavedFrom(data)).toEqual(["a", "b", "c"]);
  expect(readFileSync(newestLog(data)).equals(before)).toBe(true);
});

test("so is the write that filled a log file", async () => {
  let written = 0;
  const data = await crashAfter("filled", async ({ etcdctl, client }) => {
    await etcdctl("endpoint", "health");
    const value = btoa("x".repeat(1_000_000));
    while (globSync(join(folder, "filled-live/member/wal/*.wal")).length < 2) {
      const body = JSON.stringify({ key: btoa(String(written++)), value });
      expect((await fetch(`${client}/v3/kv/put`, { method: "POST", body })).ok).toBe(true);
    }
  });
  expect(await keysSavedFrom(data)).toHaveLength(written);
});

test("a torn record at the end is dropped, and the writes before it are saved", async () => {
  const data = await crashAfter("torn", writing("a", "b"));
  const file = newestLog(data);
  const log = readFileSync(file);
  const { offset } = commitMark(file, log);
  log.writeUInt32LE(4000, offset);
  writeFileSync(file, log.fill(0x08, offset + 8, offset + 1000));
  expect(await keysSavedFrom(data)).toEqual(["a", "b"]);
});

test("a log that is damaged before its end is not cut short, and etcd's complaint is passed on", async () => {
  const data = await crashAfter("damaged", writing("a", "needle", "c"));
  const file = newestLog(data);
  const log = readFileSync(file);
  // The record after that write is spoilt, so what comes before it looks like a log that wants its mark.
  let end = log.indexOf("needle");
  while (!commitMark(file, log.subarray(0, end))) end++;
  const { offset } = commitMark(file, log.subarray(0, end));
  log[offset + 8 + log.readUInt32LE(offset) - 1] ^= 1;
  writeFileSync(file, log);
  await expect(keysSavedFrom(data)).rejects.toThrow(/crc mismatch/);
});

test("a change of membership at the end of the log is not marked", async () => {
  const data = await crashAfter("change", async ({ etcdctl, client, spare }) => {
    // A new cluster logs its version by itself, and that must not be the last entry.
    const version = async () => (await (await fetch(`${client}/version`)).json()).etcdcluster;
    await expect.poll(version, { timeout: 30_000 }).toMatch(/^\d/);
    await etcdctl("member", "add", "new", "--learner", `--peer-urls=${spare}`);
  });
  expect(commitMark(newestLog(data), readFileSync(newestLog(data)))).toBeUndefined();
});
