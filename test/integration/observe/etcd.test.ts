import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { observeMember } from "../../../provider/observe/etcd.ts";
import { HostPool } from "../../../provider/observe/host-pool.ts";
import { filesScript, prelude, readProbe } from "../../../provider/observe/probe.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { assertAsPlanned } from "../../../provider/operations/support/recheck.ts";
import { ETCD_3_3 } from "../../lab/etcd-versions.ts";
import { authority, leaf } from "../../unit/support/pki.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { freeUrls, startEtcd } from "../support/real-etcd.ts";

const changes = vi.hoisted(() => []);
vi.mock("../../../provider/operations/files/write.ts", () => ({
  changeHost: async (_run, _node, change) => changes.push(change),
}));
vi.setConfig({ testTimeout: 180_000 });

const scratch = scratchFolder();
const UNIT = "/etc/systemd/system/etcd.service";
let count = 0;

/** A real etcd on this machine. Its host is a stand-in, with a unit that has the same flags. */
async function member({ urls, flags = {}, version, name = "solo", dataDir = join(scratch, `data-${count++}`) }) {
  const [client, peer] = urls ?? (await freeUrls(2));
  const etcd = await startEtcd(dataDir, { version, name, urls: [client, peer], flags });
  onTestFinished(() => etcd.stop("SIGKILL"));
  const all = { "data-dir": dataDir, "listen-client-urls": client, "listen-peer-urls": peer, ...flags };
  const command = Object.entries(all).map(([flag, value]) => `--${flag}=${value}`);

  async function pool() {
    const files = Object.entries(flags).flatMap(([flag, path]) => (flag.endsWith("-file") ? path : []));
    const wanted = { files, folders: [], dataDir, walDir: flags["wal-dir"] };
    const output = await localShell.run(sh`${[prelude(DISTROS), sh`echo free - 0 0 1; ss -ltn`, filesScript(wanted)]}`);
    const probe = readProbe(output, Date.now(), wanted);
    const found = new HostPool(
      { spec: { nodes: [{ name: "m1", roles: ["etcd"] }] }, credentials: { passwords: {}, caKeys: [] }, project: "" },
      DISTROS,
    );
    found.hosts.m1 = interpretHost(
      "m1",
      {
        ...probe,
        files: { ...probe.files, [UNIT]: { content: `ExecStart=/usr/bin/etcd ${command.join(" ")}\n` } },
        units: { etcd: { active: true, enabled: true, files: [UNIT], environmentFiles: [] } },
      },
      DISTROS,
    );
    found.connection = () => ({ ...localShell, roundTrip: 0, forward: async (host, port) => ({ host, port }) });
    return found;
  }
  const observe = async () => observeMember(await pool(), "m1");
  const unchecked = (wanted) =>
    vi.waitFor(async () => expect(await observe()).toMatchObject(wanted), { timeout: 120_000, interval: 500 });
  return { ...etcd, dataDir, pool, observe, unchecked };
}

async function pair(version?) {
  const [a, b] = [await freeUrls(2), await freeUrls(2)];
  const flags = { "initial-cluster": `a=${a[1]},b=${b[1]}` };
  const first = { version, name: "a", urls: a, flags };
  const members = [await member(first), await member({ version, name: "b", urls: b, flags })];
  await members[0].unchecked({ serving: true });
  return [...members, () => member({ ...first, dataDir: members[0].dataDir })];
}

test("a member serves with a gRPC-only client port on IPv6 loopback, no TLS, and its log apart", async () => {
  const [client, peer, http] = await freeUrls(3);
  const flags = { "listen-client-http-urls": http, "wal-dir": join(scratch, "log") };
  const etcd = await member({ urls: [client.replace("127.0.0.1", "[::1]"), peer], flags });
  await etcd.unchecked({ serving: true });
  const { memberId } = (await etcd.observe()).status;
  expect((await etcd.pool()).hosts.m1.etcdData).toMatchObject({ memberId, walDirectory: flags["wal-dir"] });
});

test("a frozen member is unknown, and one that has ended is down", async () => {
  const etcd = await member({});
  await etcd.unchecked({ serving: true });
  const pid = Number(await localShell.run(sh`pgrep -f -- ${`^etcd .*--data-dir=${etcd.dataDir} `}`));
  expect(readFileSync(`/proc/${pid}/cmdline`, "utf8")).toContain(etcd.dataDir);
  process.kill(pid, "SIGSTOP");
  const frozen = await etcd.observe();
  expect(frozen).toMatchObject({ serving: false, unknown: "it was too slow to answer" });
  expect(frozen.down).toBeUndefined();

  await etcd.stop("SIGKILL");
  expect(await etcd.observe()).toMatchObject({ down: "it has no process", members: [{ name: "solo" }] });
  writeFileSync(join(etcd.dataDir, "member/snap/db"), Buffer.alloc(1 << 16, "damage"));
  expect((await etcd.observe()).damaged).toContain("member/snap/db");
});

test("a member that lost its quorum says so, and one that started without one shows it in its sockets", async () => {
  const [a, b, restartA] = await pair();
  await b.stop("SIGKILL");
  await a.unchecked({ serving: false, down: "it says that it has no leader" });
  await a.stop("SIGKILL");
  await (await restartA()).unchecked({ serving: false, down: "it has had no quorum since it started" });
});

test("before 3.4, with no metric of peers, a member that runs is still heard and a dead one is not", async () => {
  const version = `${ETCD_3_3}/bin`;
  const urls = [await freeUrls(2), await freeUrls(2), await freeUrls(2)];
  const flags = { "initial-cluster": urls.map(([, peer], n) => `m${n}=${peer}`).join() };
  const [a, , c] = await Promise.all(urls.map((own, n) => member({ version, name: `m${n}`, urls: own, flags })));
  await a.unchecked({
    serving: true,
    status: { version: ETCD_3_3 },
    activePeers: [expect.any(String), expect.any(String)],
  });
  await c.stop("SIGKILL");
  await a.unchecked({ serving: true, activePeers: [expect.any(String)] });
});

test("a denial and a certificate that does not verify are unknown, with their causes", async () => {
  const open = await member({});
  await open.unchecked({ serving: true });
  await open.etcdctl("user", "add", "root", "--no-password");
  await open.etcdctl("auth", "enable");
  expect((await open.observe()).unknown).toContain("authentication on (`auth enable`)");

  const { certificate, key } = leaf(authority("etcd"), "/CN=member", ["localhost"]);
  const contents = { "cert-file": certificate, "key-file": key, "trusted-ca-file": authority("other").certificate };
  for (const [flag, content] of Object.entries(contents)) writeFileSync(join(scratch, flag), content);
  const flags = Object.fromEntries(Object.keys(contents).map((flag) => [flag, join(scratch, flag)]));
  const [client, peer] = await freeUrls(2);
  const secure = await member({ urls: [client.replace("http", "https"), peer], flags });
  await secure.unchecked({ serving: false, unknown: expect.stringMatching(/certificate/) });
});

test("a member that was planned as down and serves by now is neither retired nor restarted", async () => {
  const [a] = await pair();
  const pool = await a.pool();
  const observed = { hosts: { ...pool.hosts }, members: { m1: { serving: false } } };
  const said = [];
  const run = { pool, observed, spec: pool.spec, trusted: ["m1"], say: (text) => said.push(text) };
  await expect(assertAsPlanned(run, "m1")).rejects.toThrow("serves now");

  const step = { node: "m1", edits: [], disable: [], restart: [{ name: "etcd", unit: "etcd" }], ifStillDown: ["etcd"] };
  await updateHost.run(run, step);
  expect(said).toEqual(["  etcd on m1 works by now, and is not restarted"]);
  await a.stop("SIGKILL");
  await updateHost.run(run, step);
  expect(changes.map(({ restart }) => restart.length)).toEqual([1]);
});
