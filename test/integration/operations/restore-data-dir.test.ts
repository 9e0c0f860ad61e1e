import { cpSync, globSync, mkdirSync, readFileSync, renameSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { DISTROS } from "../../../provider/distros/index.ts";
import { storedState } from "../../../provider/observe/stored-state.ts";
import { revisionSeen } from "../../../provider/operations/etcd/raise-revision.ts";
import { restoreDataDir } from "../../../provider/operations/etcd/restore-data-dir.ts";
import { ETCD_3_5, ETCD_3_7 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { etcdProgram, withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 120_000 });
const folder = scratchFolder();
const MARGIN = 1_000_000_000;
const PEER_URL = "http://127.0.0.1:2380";

/** A run in which no member has answered. */
function runWith(hosts, members = {}) {
  const names = Object.keys(hosts);
  const id = crypto.randomUUID();
  return {
    id,
    folder: join(folder, id),
    spec: { nodes: names.map((name) => ({ name, roles: ["etcd"] })) },
    trusted: names,
    observed: { hosts, members },
    pool: { distros: DISTROS, hosts, host: (name) => hosts[name], connection: () => localShell },
  };
}

test.each([ETCD_3_5, ETCD_3_7])(
  "a real etcd %s with its data behind links and its log elsewhere is rebuilt with its last write, and left untouched",
  async (version) => {
    const [live, liveLog, disk, dataDir, walDir] = ["live", "live log", "disk", "data", "log"].map((name) =>
      join(folder, `${version} ${name}`),
    );
    const crash = async ({ etcdctl }) => {
      for (const key of ["a", "b", "c"]) await etcdctl("put", key, "value");
      cpSync(join(live, "member"), disk, { recursive: true });
      cpSync(liveLog, walDir, { recursive: true });
    };
    await withEtcd(live, crash, { "wal-dir": liveLog, "backend-batch-interval": "1h" }, version);
    mkdirSync(dataDir);
    symlinkSync(disk, join(dataDir, "member"));
    renameSync(join(disk, "snap"), `${disk} snap`);
    symlinkSync(`${disk} snap`, join(disk, "snap"));
    const contents = () =>
      [join(disk, "snap/db"), ...globSync(join(walDir, "*.wal"))].map((path) => readFileSync(path));
    const before = Buffer.concat(contents());

    // That of 3.6, which is on PATH, must not stand in for an etcdutl that 3.5's image lacks.
    const bin = join(folder, `${version} bin`);
    mkdirSync(bin);
    symlinkSync(etcdProgram("etcd", version), join(bin, "etcd"));
    symlinkSync(etcdProgram("etcdctl", ETCD_3_5), join(bin, "etcdctl"));
    symlinkSync(version === ETCD_3_5 ? "/bin/false" : etcdProgram("etcdutl", version), join(bin, "etcdutl"));
    const etcd = { program: join(bin, "etcd"), dataDir, walDir };
    const run = runWith({ m1: { name: "m1", components: { etcd }, units: {}, files: {} } });
    await restoreDataDir.run(run, {
      node: "m1",
      from: "survivor",
      sourceNode: { name: "m1" },
      name: "solo",
      peerUrl: PEER_URL,
    });

    expect(Buffer.concat(contents()).equals(before)).toBe(true);
    const directory = join(run.folder, "work/restored");
    expect((await storedState(localShell, { directory })).members).toMatchObject([{ peerUrls: [PEER_URL] }]);
    const read = async ({ etcdctl }) => JSON.parse(await etcdctl("get", "--prefix", "", "-w", "json"));
    const { kvs, header } = await withEtcd(directory, read, {}, version);
    expect(kvs.map(({ key }) => atob(key))).toEqual(["a", "b", "c"]);
    expect(header.revision).toBeGreaterThan(MARGIN);
  },
);

describe("the newest revision", async () => {
  const [sound, damaged] = ["sound", "damaged"].map((name) => join(folder, name));
  await withEtcd(sound, async ({ etcdctl }) => {
    for (let count = 0; count < 9; count++) await etcdctl("put", "key", "x".repeat(3000));
  });
  cpSync(join(sound, "member/snap"), join(damaged, "member/snap"), { recursive: true });
  truncateSync(join(damaged, "member/snap/db"), 100);
  const holding = (directory, more = {}) => ({ etcdData: { directory, clusterId: "c1" }, ...more });
  const now = () => Date.now() * 1000;

  test("is read from the database of a member that does not answer, although it was never compacted", async () => {
    const hosts = { m1: holding(damaged), m2: holding(sound), m3: holding(damaged) };
    expect(await revisionSeen(runWith(hosts, { m3: { status: { revision: 7 } } }))).toBe(10);
  });

  test.each([
    ["all data is gone", { m1: {} }],
    ["all data is damaged", { m1: holding(damaged) }],
    ["only a replaced cluster has left data", { m1: holding(sound, { ledger: { retired: ["c1"], restores: [] } }) }],
  ])("is taken from the clock when %s", async (_, hosts) => {
    const before = now();
    expect(await revisionSeen(runWith(hosts))).toBeGreaterThanOrEqual(before);
  });

  test("is not guessed when a host cannot be read", async () => {
    const run = runWith({ m1: holding(sound) });
    run.pool.connection = () => ({ run: () => Promise.reject(new Error("the SSH connection was lost")) });
    await expect(revisionSeen(run)).rejects.toThrow("was lost");
  });
});
